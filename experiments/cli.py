"""`treeshift`: every command but training."""

import atexit
import gc
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, with the process's own arguments unless others are given."""
    atexit.register(gc.freeze)  # or Python searches all its objects for garbage as it exits
    try:
        from treeshift.experiments.commands.app import run  # here, so that Ctrl-C is quiet from the start

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
