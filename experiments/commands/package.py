"""`treeshift package`."""

from argparse import Namespace

from treeshift.experiments.workflows.packaging import CARD, package


def run(options: Namespace) -> None:
    """Write one model and its card."""
    package(options.run, options.output, task=options.task)
    print(f"{options.output} holds the model. Read {options.output / CARD}, and add what only you know.")
