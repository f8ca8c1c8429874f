"""The accuracy of predict=all with recipe=compact, from gold words and from raw text. Its runs are kept, and resume."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.benchmarks.harness import TRAIN, TREESHIFT, Row, chosen_rows, print_rows, timed
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.parser.errors import SettingsError
from treeshift.parser.tokeniser.spacing import typed

_MEASURES = {
    "words": "Words",
    "sentences": "Sentences",
    "upos": "UPOS",
    "feats": "FEATS",
    "lemmas": "Lemmas",
    "las": "LAS",
}
_COMMON = ["predict=all", "threads=1", "save_model=true", "small_size=full"]


def _scores(spec: RunSpec, target: Target, split: str, form: str, folder: Path) -> dict[str, float]:
    gold, text, parsed = (folder / name for name in ("gold.conllu", "text", "parsed.conllu"))
    sentences = getattr(target.part, split)
    gold.write_text("".join(f"{sentence.text}\n\n" for sentence in sentences), "utf-8")
    lines = ("".join(token.form + " " * token.space for token in typed(sentence)).strip() for sentence in sentences)
    text.write_text(("\n" if form == "lines" else " ").join(lines), "utf-8")
    source = [str(gold if form == "conllu" else text), "--format", form, "--task", target.name]
    timed([*TREESHIFT, "parse", str(spec.directory), *source, "-o", str(parsed)])
    return json.loads(subprocess.check_output([*TREESHIFT, "evaluate", gold, parsed, "--json"]))["f1"]


def _rows(name: str, overrides: list[str], kept: Path, folder: Path) -> Iterator[Row]:
    overrides = [*_COMMON, *overrides, f"out_dir={kept}"]
    timed([*TRAIN, *overrides])
    with open_session(overrides) as (session, arguments):
        specs = [planned.spec for planned in session.plan(arguments, sweep=False).runs.values()]
    records = [find_runs(spec.directory).runs[0].record for spec in specs]
    minutes = f"{fmean(record.cost.cpu_seconds for record in records) / 60:.1f}"
    for target in reversed(specs[0].targets):
        form, way = ("lines", "a raw tweet a line") if target.role == "small" else ("raw", "running text")
        gold = [[record.scores[target.name].on(split).by_name for record in records] for split in ("dev", "test")]
        raw = [[_scores(spec, target, split, form, folder) for spec in specs] for split in ("dev", "test")]
        for source, splits in (("gold words", gold), (way, raw)):
            shown = gold[0][0].keys() - {"words", "sentences"} | ({"words", "sentences"} if splits is raw else set())
            shown -= {"sentences"} if form == "lines" else set()
            cells = [
                "{1:.2f} ({0:.2f})".format(*(fmean(run[key] for run in runs) for runs in splits))
                if key in shown
                else ""
                for key in _MEASURES
            ]
            yield name, f"{target.name}, {source}", *cells, minutes


def run(options: Namespace, folder: Path) -> None:
    def english() -> list[str]:
        if not options.tweebank:
            raise SettingsError("Give Tweebank v2's folder with --tweebank, or leave out `english` with --only.")
        return [
            "pairing=custom",
            "pairing.large.ud=ewt",
            f"pairing.small.dir={options.tweebank}",
            "pairing.small.name=tweebank",
        ]

    isdt = f"pairing.large.dir={options.isdt}" if options.isdt else "pairing.large.release=2.6"
    kept, mixed = options.keep / "pipeline", "method=domain_embedding"
    parts = {
        "tweets": lambda: _rows("TWITTIRÒ", ["method=stl_small", "seeds=paper"], kept, folder),
        "italian": lambda: _rows("ISDT + TWITTIRÒ", ["pairing=isdt_twittiro", isdt, mixed, "mu=0.2"], kept, folder),
        "english": lambda: _rows("EWT + Tweebank", [*english(), mixed, "mu=0.25"], kept, folder),
    }
    print_rows(("Training data", "Scored on", *_MEASURES.values(), "Core-minutes"), chosen_rows(options, parts))
