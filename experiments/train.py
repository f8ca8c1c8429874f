"""`treeshift-train`: the one Hydra entry point."""

import sys

from treeshift.experiments.config.overrides import quoted
from treeshift.experiments.launch import sweeper
from treeshift.experiments.launch.app import task
from treeshift.parser.errors import TreeshiftError


def main() -> None:
    sweeper.register()
    try:
        sys.argv[1:] = [argument if argument.startswith("-") else quoted(argument) for argument in sys.argv[1:]]
        task()
    except TreeshiftError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
