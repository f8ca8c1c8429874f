"""`treeshift-train`: the one Hydra entry point."""

import sys


def main() -> None:
    """Train the run or the sweep that the process's arguments describe."""
    try:
        from treeshift.experiments.launch.command_line import run  # here, so that Ctrl-C is quiet from the start

        run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
