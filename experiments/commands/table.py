"""Every subcommand's name, summary and arguments. It imports none of them, so that `--help` is quick."""

from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Any, NamedTuple

Argument = tuple[tuple[str, ...], dict[str, Any]]  # as argparse takes them


class Command(NamedTuple):
    handler: str  # module.function, in this package
    summary: str
    arguments: list[Argument]


def _value(names: str, help: str | None = None, **options: Any) -> Argument:
    return tuple(names.split()), {"help": help, **options}


def _flag(names: str, help: str | None = None) -> Argument:
    return _value(names, help, action="store_true")


_MEASURE = _value("--measure", "default: las", choices=("las", "uas", "upos", "xpos", "feats", "lemmas"), default="las")


def _drawing(output: str) -> list[Argument]:
    only = "just the runs that match, as in 'embedding=word size=1000', and their baselines; repeat to add more"
    return [
        _value("folders", "searched for runs and exports", nargs="+", type=Path, metavar="DIR"),
        _value("-o --output", f"default: {output}", type=Path, default=Path(output)),
        _value("--split", "of the size and w curves (default: dev)", choices=("dev", "test"), default="dev"),
        _value("--only", only, action="append", metavar="FILTER"),
        _MEASURE,
        _flag("--published", "overlay the papers' scores"),
    ]


_JSON = _flag("--json", "print JSON")
_OVERRIDES = [
    _value("overrides", "overrides, as for treeshift-train", nargs="*"),
    _value("--config-dir", "a folder of your own config groups"),
]

_FORMATS = ("conllu", "raw", "lines", "text", "vertical")
_MODEL = _value("run", "a run directory, a model's folder, or its name on the Hugging Face hub", metavar="RUN")
_TASK = _value("--task", "the treebank to parse like (default: the small one)", metavar="NAME")

_ANY_TAGS = _flag("--any-tags", "parse input whose tags are from another tag set than the model's")
COMMANDS = {
    "adapt": Command(
        "adapt.run",
        "From a few hundred trees to a parser for raw text, with its evidence.",
        [
            _value(
                "--source",
                "large treebanks: files, folders or UD names",
                nargs="+",
                action="extend",
                required=True,
                metavar="S",
            ),
            _value("--target", "the new domain's trees: a file or a folder", metavar="T"),
            _value("--unlabelled", "the new domain's text", metavar="FILE"),
            _value("--format", "how that text is read, as for parse", choices=_FORMATS),
            _value("--effort", "default: standard", choices=("quick", "standard", "best"), default="standard"),
            _value("-o --output", type=Path, required=True, metavar="DIR"),
            *_OVERRIDES,
        ],
    ),
    "data": Command(
        "data.fetch",
        "Download and check treebanks. See also `data check`, `data corrected` and `data similar`.",
        [_value("overrides", "treebank names, or overrides; default: the default pairing", nargs="*")],
    ),
    "data check": Command(
        "data.check",
        "Inspect your own files: problems, sizes, labels and overlap.",
        [_value("files", nargs="+", metavar="FILE")],
    ),
    "data corrected": Command(
        "data.corrected",
        "Mark the model-labelled trees in these files as corrected, so that they count as gold.",
        [_value("files", nargs="+", type=Path, metavar="FILE")],
    ),
    "data similar": Command(
        "data.similar",
        "Rank source domains by their likeness to a target sample.",
        [_value("items", "the sample, then candidate files or a pairing's overrides", nargs="+", metavar="ITEM")],
    ),
    "cache": Command(
        "data.cache",
        "Show the size of the caches.",
        [
            _flag(
                "--clear", "delete frozen transformer features, tokenisers, teachers' labels and parsed copies of files"
            )
        ],
    ),
    "plan": Command(
        "plan.run",
        "Count a sweep's runs and estimate its cost, without training or downloading.",
        [*_OVERRIDES, _flag("-m --multirun", "as for treeshift-train"), _JSON],
    ),
    "status": Command(
        "status.run",
        "A row per run: done, running, queued, failed or interrupted.",
        [_value("folder", nargs="?", type=Path, default=Path("runs"), metavar="DIR"), _JSON],
    ),
    "figures": Command(
        "results.figures",
        "Every figure and table that the runs support.",
        [
            *_drawing("figures"),
            _flag("--publication", "at a paper's widths, in readable names, with captions in LaTeX files"),
        ],
    ),
    "report": Command("results.report", "The analysis as one offline HTML page.", _drawing("report.html")),
    "export": Command(
        "results.export",
        "Merge finished runs into compact, text-free files.",
        [
            _value("folders", nargs="+", type=Path, metavar="DIR"),
            _value("-o --output", type=Path, required=True, metavar="FOLDER"),
        ],
    ),
    "compare": Command(
        "compare.run",
        "B minus A in LAS, with an interval and a p-value.",
        [
            _value("first", "a run, a folder or quoted glob of runs; with --in, a filter such as w=0.5", metavar="A"),
            _value("second", metavar="B"),
            _value("--in", "the runs or exports that filters choose from", dest="within", type=Path, metavar="DIR"),
            _value("--gold", "gold trees, if A and B are two parsers' CoNLL-U files", metavar="GOLD"),
            _value("--extra-roots", "with --gold: as for evaluate", metavar="RELATION"),
            _MEASURE,
            _value("--treebank", "default: each that both were scored on"),
            _value("--split", choices=("dev", "test"), default="test"),
            _value(
                "--by", "what is resampled (default: documents, if there are enough)", choices=("sentence", "document")
            ),
            _JSON,
        ],
    ),
    "tune": Command(
        "tune.run",
        "Find w or mu on dev, for a fraction of a grid's cost.",
        [
            *_OVERRIDES,
            _value("--param", "default: w, or mu where the method has one head", choices=("w", "mu")),
            _value("--for", dest="objective", choices=("small", "large", "both"), default="small"),
            _value("--budget", "runs, seeds and folds included (default: 5)", type=int, default=5),
        ],
    ),
    "parse": Command(
        "parse.run",
        "Annotate raw text, tokenised text or CoNLL-U.",
        [
            _MODEL,
            _value("input", "default: standard input", nargs="?", default="-", metavar="INPUT"),
            _value("-o --output", "default: standard output", type=Path, metavar="OUT"),
            _TASK,
            _value(
                "--format",
                "raw: running text; lines: a sentence or post a line; text: the same, tokenised; vertical: a word a "
                "line. Default: conllu if it looks so; otherwise raw, or text for a model without a tokeniser",
                choices=_FORMATS,
            ),
            _flag("--keep-tags", "keep the tags, features and lemmas that the input has"),
            _flag("--keep-arcs", "keep the heads and relations that the input has, and complete the best tree"),
            _flag("--confidence", "put the chance that each word's head and relation are right in MISC"),
            _value(
                "--with",
                "parse as an ensemble with this run; repeatable",
                dest="others",
                action="append",
                default=[],
                metavar="RUN",
            ),
            _flag("--offsets", "put each token's place in the text in MISC, as TokenRange=START:END"),
            _value(
                "--valid",
                "add sent_id and text, and drop empty nodes, as the UD validator asks. Default: with a tokeniser",
                action=BooleanOptionalAction,
            ),
            _flag("--joint", "use the checkpoint that was best for all treebanks together"),
            _flag("--quantised --quantized", "8-bit weights: faster on a CPU"),
            _value("--encoder", "where the model's frozen transformer is now, if it has moved"),
            _ANY_TAGS,
            _value("--device", default="auto"),
            _value("--threads", "the cores to use; by default all, up to 8", type=int),
        ],
    ),
    "select": Command(
        "select.run",
        "The sentences most worth annotating, pre-parsed.",
        [
            _MODEL,
            _value("input", "text, as for parse", metavar="INPUT"),
            _value("-n", "how many", dest="count", type=int, required=True, metavar="N"),
            _value("-o --output", "default: standard output", type=Path, metavar="OUT"),
            _value(
                "--partial",
                "parse only this share of each sentence's words, the most doubtful; train on them with partial=true",
                type=float,
                default=1.0,
                metavar="SHARE",
            ),
            _value(
                "--exclude",
                "sentences to pass over, besides the model's own; repeatable",
                action="append",
                default=[],
                metavar="FILE",
            ),
            _value("--format", "as for parse", choices=_FORMATS),
            _TASK,
            _ANY_TAGS,
            _value("--device", default="auto"),
            _value("--threads", type=int),
        ],
    ),
    "package": Command(
        "package.run",
        "One model and its card, ready to upload to a model hub.",
        [
            _value("run", "a run directory with a saved model", type=Path, metavar="RUN"),
            _value("-o --output", type=Path, required=True, metavar="DIR"),
            _TASK,
        ],
    ),
    "evaluate": Command(
        "evaluate.run",
        "Score a parse against gold trees, in any tokenisation, as the CoNLL 2018 scorer does.",
        [
            _value("gold", metavar="GOLD"),
            _value("system", metavar="SYSTEM"),
            _value("--extra-roots", "hang further roots from the first, by this relation", metavar="RELATION"),
            _JSON,
        ],
    ),
}
