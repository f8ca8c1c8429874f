"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print JSON in place of text.")]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="OVERRIDES", help="Settings as treeshift-train takes them, such as workers=4."),
]
ConfigDir = Annotated[str | None, Option(metavar="DIR", help="Also look for configs in this folder.")]
Measure = Annotated[
    str,
    Option(
        metavar="NAME",
        help="Use this measure: `las`, `uas`, `clas`, `upos` or any other score that the runs record, or a cost "
        "such as `cpu_seconds`.",
    ),
]
ExtraRoots = Annotated[
    str | None,
    Option(
        metavar="RELATION",
        help="Accept sentences with several roots, and attach the further ones to the first by this relation.",
    ),
]
Task = Annotated[
    str | None,
    Option(metavar="NAME", help="Use this treebank's task head and checkpoint. The default is the small treebank."),
]
TextFormat = Annotated[
    Literal["conllu", "raw", "lines", "text", "vertical", "jsonl", "csv"] | None,
    Option(
        "--format",
        help="How to read the text. `raw` is running text, `lines` has a sentence or post on each line, `text` has a "
        "tokenised sentence on each line, and `vertical` has a word on each line. `jsonl` and `csv` have records, and "
        "are known by the file's name. CoNLL-U is recognised. Other input is read as `raw`, or as `text` if "
        "the model has no tokeniser.",
    ),
]
OutputFolder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="Write into this folder.")]
RUN_HELP = "A run's directory, its name, or the start of its hash."
OneRun = Annotated[str, Argument(metavar="RUN", help=RUN_HELP)]
Within = Annotated[Path, Option("--in", metavar="DIR", help="Look up names and hashes in this folder or export.")]
Trust = Annotated[
    list[str] | None,
    Option(metavar="MODULE", help="Allow a model or an export to import this Python module. Repeat it for several."),
]
Filters = Annotated[
    list[str] | None,
    Option(
        "--only",
        metavar="FILTER",
        help="Take only the runs that match a filter such as 'recipe.lr<0.01 state=done'. Repeat it for alternatives.",
    ),
]
