"""The options of the commands that parse with a trained model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from treeshift.parser.errors import DataError


def _model_place(given: str) -> str:
    """Return the directory of the run in `runs` that has this name or hash. A path or a hub name stays as it is."""
    if "/" in given or Path(given).exists() or not Path("runs").is_dir():
        return given
    from treeshift.experiments.runs.states import find_entry

    try:
        return str(find_entry(given, Path("runs")).path)
    except DataError:
        return given


Model = Annotated[
    str,
    Argument(
        metavar="RUN",
        callback=_model_place,
        help="A run's directory, or its name or hash in `runs`; a model's folder; or a name on the Hugging Face hub.",
    ),
]
OutputFile = Annotated[
    Path | None, Option("-o", "--output", metavar="OUT", help="Write to this file in place of standard output.")
]
AnyTags = Annotated[
    bool, Option("--any-tags", help="Parse the input even if its tags are from another tag set than the model's.")
]
Device = Annotated[str, Option(metavar="NAME", help="Compute on cpu, cuda or cuda:N. `auto` is a GPU, if one works.")]
Threads = Annotated[
    int | None, Option(metavar="N", help="Use at most this many cores. The default is all of them, up to 8.")
]
TextField = Annotated[
    str, Option(metavar="NAME", help="The field of a record that holds its text, in any letter case.")
]
IdField = Annotated[str, Option(metavar="NAME", help="The field of a record that holds its id, in any letter case.")]
LineIds = Annotated[bool, Option("--line-ids", help="Give each record the number of its line as its id.")]
Split = Annotated[
    bool, Option(help="Divide each record or paragraph into sentences, or else parse it as one, as suits a post.")
]
