"""`treeshift-train`: the one Hydra entry point."""

import atexit
import gc
import sys

from treeshift.parser.system.garbage_collection import collector_paused


def main() -> None:
    """Train the run or the sweep that the process's arguments describe."""
    atexit.register(gc.freeze)  # or Python searches all its objects for garbage as it exits
    try:
        with collector_paused(all_kept=True):
            from treeshift.experiments.launch.command_line import run  # here, so that Ctrl-C is quiet from the start

        run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
