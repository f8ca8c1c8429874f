"""`treeshift-train`: the one Hydra entry point."""

import sys


def main() -> None:
    try:
        from treeshift.experiments.launch.command_line import run  # here, so that Ctrl-C is quiet from the start

        run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
