"""`treeshift`: every command but training. Each imports only what it needs, when it runs."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from treeshift.experiments.display import log_to_console
from treeshift.parser.errors import TreeshiftError

_OVERRIDES = "overrides, as for treeshift-train"


def _parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("treeshift", description="To train, use treeshift-train.")
    root.add_argument("--version", action="version", version=metadata.version("treeshift"))
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> Any:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=handler)
        return parser.add_argument

    def overrides(add: Any) -> None:
        add("overrides", nargs="*", help=_OVERRIDES)
        add("--config-dir", help="a folder of your own config groups")

    def drawing(add: Any, output: str) -> None:
        add("folders", nargs="+", type=Path, metavar="DIR", help="searched for runs and exports")
        add("-o", "--output", type=Path, default=Path(output), help=f"default: {output}")
        add("--split", choices=("dev", "test"), default="dev", help="of the size and w curves (default: dev)")
        add(
            "--only",
            action="append",
            metavar="FILTER",
            help="just the runs that match, as in 'embedding=word size=1000', and their baselines; repeat to add more",
        )
        add("--published", action="store_true", help="overlay the papers' scores")

    add = command("data", "data.fetch", "Download and check treebanks. See also `data check` and `data similar`.")
    add("overrides", nargs="*", help=f"treebank names, or {_OVERRIDES}; default: the default pairing")
    add = command("data check", "data.check", "Inspect your own files: problems, sizes, labels and overlap.")
    add("files", nargs="+", metavar="FILE")
    add = command("data similar", "data.similar", "Rank source domains by their likeness to a target sample.")
    add("items", nargs="+", metavar="ITEM", help="the sample, then candidate files or a pairing's overrides")
    add = command("cache", "data.cache", "Show the size of the caches.")
    add("--clear", action="store_true", help="delete frozen transformer features and parsed copies of files")
    add = command("plan", "plan.run", "Count a sweep's runs and estimate its cost, without training or downloading.")
    overrides(add)
    add("-m", "--multirun", action="store_true", help="as for treeshift-train")
    add("--json", action="store_true")
    add = command("status", "status.run", "A row per run: done, running, failed or interrupted.")
    add("folder", nargs="?", type=Path, default=Path("runs"), metavar="DIR")
    add("--json", action="store_true")
    drawing(command("figures", "results.figures", "Every figure and table that the runs support."), "figures")
    drawing(command("report", "results.report", "The analysis as one offline HTML page."), "report.html")
    add = command("export", "results.export", "Merge finished runs into compact, text-free files.")
    add("folders", nargs="+", type=Path, metavar="DIR")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add = command("compare", "compare.run", "B minus A in LAS, with an interval and a p-value.")
    add(
        "first",
        metavar="A",
        help="a run, a folder or quoted glob of runs, or with --in a filter such as w=0.5",
    )
    add("second", metavar="B")
    add("--in", dest="within", type=Path, metavar="DIR", help="the runs or exports that filters choose from")
    add("--treebank", help="default: each that both were scored on")
    add("--split", choices=("dev", "test"), default="test")
    add(
        "--by",
        choices=("sentence", "document"),
        help="what is resampled (default: documents for folds by document)",
    )
    add("--json", action="store_true")
    add = command("tune", "tune.run", "Find w or mu on dev, for a fraction of a grid's cost.")
    overrides(add)
    add("--param", choices=("w", "mu"), help="default: w, or mu where the method has one head")
    add("--for", dest="objective", choices=("small", "large", "both"), default="small")
    add("--budget", type=int, default=5, help="runs, seeds and folds included (default: 5)")
    add = command("parse", "parse.run", "Parse CoNLL-U, or one tokenised sentence a line.")
    add("run", type=Path, metavar="RUN", help="a run directory with a saved model")
    add("input", nargs="?", default="-", metavar="INPUT", help="default: standard input")
    add("-o", "--output", type=Path, metavar="OUT", help="default: standard output")
    add("--task", metavar="NAME", help="the treebank to parse like (default: the small one)")
    add("--format", choices=("conllu", "text"), help="default: told from the first lines")
    add("--joint", action="store_true", help="use the checkpoint that was best for all treebanks together")
    add("--quantised", "--quantized", action="store_true", help="8-bit weights: faster on a CPU")
    add("--encoder", help="where a word_pos_bert model's frozen transformer is now, if it has moved")
    add("--device", default="auto")
    add("--threads", type=int)
    add = command("evaluate", "evaluate.run", "Score a parse against gold trees, as the CoNLL 2018 scorer does.")
    add("gold", metavar="GOLD")
    add("system", metavar="SYSTEM")
    add("--json", action="store_true")
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:2] in (["data", "check"], ["data", "similar"]):
        words[:2] = [" ".join(words[:2])]
    parser = _parser()
    options, rest = parser.parse_known_args(words)
    if rest and (not hasattr(options, "overrides") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # overrides on both sides of an option
        options.overrides += rest
    module, _, function = options.handler.partition(".")
    log_to_console()
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' words must not crash a terminal that cannot show them
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        getattr(importlib.import_module(f"treeshift.experiments.commands.{module}"), function)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(128 + signal.SIGPIPE)
    except TreeshiftError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or getattr(options, 'output', None) or 'Error'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
