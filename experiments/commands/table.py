"""Every subcommand's name, summary and arguments. It imports none of them, so that `--help` is quick."""

from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Any, NamedTuple

Argument = tuple[tuple[str, ...], dict[str, Any]]  # as argparse takes them


class Command(NamedTuple):
    """A command's `handler` is the module and the function, in this package, that carry it out."""

    handler: str
    summary: str
    arguments: list[Argument]


def _value(names: str, help: str, **options: Any) -> Argument:
    return tuple(names.split()), {"help": help, **options}


def _flag(names: str, help: str) -> Argument:
    return _value(names, help, action="store_true")


def _repeatable(names: str, help: str, **options: Any) -> Argument:
    return _value(names, f"{help} It can be given several times.", action="append", default=[], **options)


_FORMATS = ("conllu", "raw", "lines", "text", "vertical")
_JSON = _flag("--json", "Print JSON in place of text.")
_OVERRIDES = _value("overrides", "Settings as treeshift-train takes them, such as workers=4.", nargs="*")
_CONFIG_DIR = _value("--config-dir", "Also look for configs in this folder.", metavar="DIR")
_FOLDERS = _value("folders", "Folders to search for runs and exports.", nargs="+", type=Path, metavar="DIR")
_MEASURE = _value(
    "--measure",
    "Use this score. The default is LAS.",
    choices=("las", "uas", "upos", "xpos", "feats", "lemmas"),
    default="las",
)
_EXTRA_ROOTS = _value(
    "--extra-roots",
    "Accept sentences with several roots, and attach the further ones to the first by this relation.",
    metavar="RELATION",
)
_MODEL = _value("run", "A run's directory, a model's folder, or a model's name on the Hugging Face hub.", metavar="RUN")
_TASK = _value("--task", "Parse as this treebank is annotated. The default is the small treebank.", metavar="NAME")
_FORMAT = _value(
    "--format",
    "How to read the text. `raw` is running text, `lines` has a sentence or post on each line, `text` has a tokenised "
    "sentence on each line, and `vertical` has a word on each line. CoNLL-U is recognised. Other input is read as "
    "`raw`, or as `text` if the model has no tokeniser.",
    choices=_FORMATS,
)
_OUTPUT = _value("-o --output", "Write to this file in place of standard output.", type=Path, metavar="OUT")
_COMPUTING = [
    _flag("--any-tags", "Parse the input even if its tags are from another tag set than the model's."),
    _value("--device", "Compute on cpu, cuda or cuda:N. The default is a GPU, if one works.", default="auto"),
    _value("--threads", "Use at most this many cores. The default is all of them, up to 8.", type=int, metavar="N"),
]


def _drawing(output: str) -> list[Argument]:
    return [
        _FOLDERS,
        _value("-o --output", f"Where to write. The default is {output}.", type=Path, default=Path(output)),
        _value(
            "--split",
            "Draw the curves over size and w on this split. The default is dev.",
            choices=("dev", "test"),
            default="dev",
        ),
        _repeatable(
            "--only",
            "Show only the runs that match a filter such as 'embedding=word size=1000', and their baselines.",
            metavar="FILTER",
        ),
        _MEASURE,
        _flag("--published", "Also draw the scores that the papers report."),
    ]


COMMANDS = {
    "adapt": Command(
        "adapt.run",
        "Train a parser for a new domain from a few hundred trees, and report how good it is.",
        [
            _value(
                "--source",
                "One or more large treebanks, as files, folders or names such as UD_Italian-ISDT.",
                nargs="+",
                action="extend",
                required=True,
                metavar="S",
            ),
            _value("--target", "The trees of the new domain, as a file or a folder.", metavar="T"),
            _value("--unlabelled", "A file of text from the new domain, for self-training.", metavar="FILE"),
            _FORMAT,
            _value(
                "--effort",
                "`quick` downloads no transformer. `best` tries more values of w and mu, and fine-tuning. "
                "The default is `standard`.",
                choices=("quick", "standard", "best"),
                default="standard",
            ),
            _value("-o --output", "The folder for the model and the report.", type=Path, required=True, metavar="DIR"),
            _OVERRIDES,
            _CONFIG_DIR,
        ],
    ),
    "data": Command(
        "data.fetch",
        "Download treebanks, and show where they are.",
        [_value("overrides", "Names of treebanks, or settings such as pairing=isdt_twittiro.", nargs="*")],
    ),
    "data check": Command(
        "data.check",
        "Check your own files, and show their sizes, their labels and the sentences that they share.",
        [_value("files", "The CoNLL-U files to check, or folders of them.", nargs="+", metavar="FILE")],
    ),
    "data corrected": Command(
        "data.corrected",
        "Mark the model-labelled trees in these files as corrected, so that they count as gold.",
        [_value("files", "The files, which are changed in place.", nargs="+", type=Path, metavar="FILE")],
    ),
    "data similar": Command(
        "data.similar",
        "Rank possible source treebanks by how like your own text they are.",
        [_value("items", "Your sample, and then the files or the pairing to rank.", nargs="+", metavar="ITEM")],
    ),
    "cache": Command(
        "data.cache",
        "Show the size of the caches.",
        [_flag("--clear", "Delete all that can be computed again. Downloaded treebanks are kept.")],
    ),
    "plan": Command(
        "plan.run",
        "Count a sweep's runs and estimate its cost, without training or downloading.",
        [_OVERRIDES, _CONFIG_DIR, _flag("-m --multirun", "Plan it as a sweep, even if it has one run."), _JSON],
    ),
    "status": Command(
        "status.run",
        "Show whether each run is done, running, queued, failed or interrupted.",
        [
            _value("folder", "The default folder is runs.", nargs="?", type=Path, default=Path("runs"), metavar="DIR"),
            _JSON,
        ],
    ),
    "figures": Command(
        "results.figures",
        "Draw every figure and table that the runs support.",
        [
            *_drawing("figures"),
            _flag("--publication", "Draw at the widths of an ACL paper, and put the captions into LaTeX files."),
        ],
    ),
    "report": Command(
        "results.report", "Write the whole analysis as one HTML page that needs no network.", _drawing("report.html")
    ),
    "export": Command(
        "results.export",
        "Merge finished runs into a few small files that hold no treebank text.",
        [_FOLDERS, _value("-o --output", "The export to make or add to.", type=Path, required=True, metavar="FOLDER")],
    ),
    "compare": Command(
        "compare.run",
        "Show how much better B scores than A, with an interval and a p-value.",
        [
            _value(
                "first", "A run, or a folder or quoted glob of runs. With --in, a filter such as w=0.5.", metavar="A"
            ),
            _value("second", "The other side, given in the same way.", metavar="B"),
            _value(
                "--in", "Let the filters choose from the runs in this folder.", dest="within", type=Path, metavar="DIR"
            ),
            _value("--gold", "Compare two parsers' CoNLL-U files, A and B, against these gold trees.", metavar="GOLD"),
            _EXTRA_ROOTS,
            _MEASURE,
            _value("--treebank", "Compare on this treebank only.", metavar="NAME"),
            _value("--split", "The default split is test.", choices=("dev", "test"), default="test"),
            _value(
                "--by",
                "Resample sentences or documents. The default is documents, if there are enough.",
                choices=("sentence", "document"),
            ),
            _JSON,
        ],
    ),
    "tune": Command(
        "tune.run",
        "Find the best w or mu on dev, from a few runs in place of a whole grid.",
        [
            _OVERRIDES,
            _CONFIG_DIR,
            _value(
                "--param",
                "Tune this setting. The default is w for multi-task methods, and mu for the others.",
                choices=("w", "mu"),
            ),
            _value(
                "--for",
                "Seek the best score on this treebank. The default is the small one.",
                dest="objective",
                choices=("small", "large", "both"),
                default="small",
            ),
            _value("--budget", "Train so many runs, counting seeds and folds. The default is 5.", type=int, default=5),
        ],
    ),
    "parse": Command(
        "parse.run",
        "Annotate raw text, tokenised text or CoNLL-U.",
        [
            _MODEL,
            _value(
                "input", "The file to parse. The default is standard input.", nargs="?", default="-", metavar="INPUT"
            ),
            _OUTPUT,
            _TASK,
            _FORMAT,
            _flag("--keep-tags", "Keep the tags, features and lemmas that the input has."),
            _flag("--keep-arcs", "Keep the heads and relations that the input has, and complete the best tree."),
            _flag("--confidence", "Write into MISC the chance that each word's head and relation are right."),
            _repeatable("--with", "Parse as an ensemble with this further model.", dest="others", metavar="RUN"),
            _flag("--offsets", "Write into MISC each token's place in the text, as TokenRange=START:END."),
            _value(
                "--valid",
                "Add sent_id and text, and drop empty nodes, as the UD validator asks. This is the default for a "
                "model with a tokeniser.",
                action=BooleanOptionalAction,
            ),
            _flag("--joint", "Use the checkpoint that was best for all treebanks together."),
            _flag("--quantised --quantized", "Compute with 8-bit weights, which is faster on a CPU."),
            _value("--encoder", "Say where the model's frozen transformer is now, if it has moved.", metavar="PATH"),
            *_COMPUTING,
        ],
    ),
    "select": Command(
        "select.run",
        "Choose the sentences that are most worth annotating, and parse them for you to correct.",
        [
            _MODEL,
            _value("input", "The text to choose from.", metavar="INPUT"),
            _value("-n", "Choose this many sentences.", dest="count", type=int, required=True, metavar="N"),
            _OUTPUT,
            _value(
                "--partial",
                "Leave just this share of each sentence's words for you to correct, the most doubtful ones. The others "
                "get `_`. Train on the result with partial=true.",
                type=float,
                default=1.0,
                metavar="SHARE",
            ),
            _repeatable(
                "--exclude",
                "Never choose this file's sentences. Those that the model learned from are never chosen either.",
                metavar="FILE",
            ),
            _FORMAT,
            _TASK,
            *_COMPUTING,
        ],
    ),
    "package": Command(
        "package.run",
        "Write one model and its card into a folder that is ready for a model hub.",
        [
            _value("run", "The directory of a run that saved its model.", type=Path, metavar="RUN"),
            _value("-o --output", "The folder to write.", type=Path, required=True, metavar="DIR"),
            _TASK,
        ],
    ),
    "evaluate": Command(
        "evaluate.run",
        "Score a parse against gold trees, in any tokenisation, as the CoNLL 2018 scorer does.",
        [
            _value("gold", "The CoNLL-U file with the gold trees.", metavar="GOLD"),
            _value("system", "A parser's CoNLL-U file of the same text.", metavar="SYSTEM"),
            _EXTRA_ROOTS,
            _JSON,
        ],
    ),
}
