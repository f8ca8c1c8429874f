"""`treeshift diff`: how two runs differ."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from treeshift.experiments.commands.options import RUN_HELP, AsJson, Within


def diff(
    first: Annotated[str, Argument(metavar="A", help=RUN_HELP)],
    second: Annotated[str, Argument(metavar="B", help="The other run, given in the same way.")],
    within: Within = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Show the settings, data, code, library versions and scores in which two runs differ."""
    from treeshift.experiments.inspection.differences import differences, text_of
    from treeshift.experiments.runs.states import find_entry

    found = differences(find_entry(first, within), find_entry(second, within))
    print(json.dumps(found, indent=1) if as_json else text_of(found))
