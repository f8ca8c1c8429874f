"""`treeshift package`: a model folder to share."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from treeshift.experiments.commands.options import OutputFolder, Task


def package(
    run: Annotated[Path, Argument(metavar="RUN", help="The directory of a run that saved its model.")],
    output: OutputFolder,
    task: Task = None,
) -> None:
    """Write one model and its card into a folder that is ready for a model hub."""
    from treeshift.experiments.workflows import packaging

    packaging.package(run, output, task=task)
    print(f"{output} holds the model. Read {output / packaging.CARD}, and add what only you know.")
