"""The accuracy of predict=all, from gold words and from raw text. Its runs are kept, and resume."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

from treeshift.analysis.study.languages import HEADINGS
from treeshift.experiments.benchmarks.harness import (
    TRAIN,
    TREESHIFT,
    Row,
    chosen_rows,
    italian_pairing,
    print_rows,
    timed,
    write_lines,
    write_trees,
)
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.spec import Target
from treeshift.parser.errors import SettingsError

_ACCURATE = "recipe=accurate"
_TUNED = "recipe=tuned"
_ROBERTA = "embedding.model=FacebookAI/roberta-base"
_MIXED = "method=domain_embedding"
_COMMON = ["predict=all", "threads=1", "save_model=true", "small_size=full"]


def _scores(model: Path, target: Target, split: str, form: str, folder: Path) -> dict[str, float]:
    gold, text, parsed = (folder / name for name in ("gold.conllu", "text", "parsed.conllu"))
    write_trees(gold, getattr(target.part, split))
    write_lines(text, getattr(target.part, split), "\n" if form == "lines" else " ")
    source = [str(gold if form == "conllu" else text), "--format", form, "--task", target.name, "--threads", "1"]
    timed([*TREESHIFT, "parse", str(model), *source, "-o", str(parsed)])
    return json.loads(subprocess.check_output([*TREESHIFT, "evaluate", gold, parsed, "--json"]))["f1"]


def _rows(name: str, overrides: list[str], kept: Path, folder: Path) -> Iterator[Row]:
    overrides = [*_COMMON, *overrides, f"out_dir={kept}"]
    timed([*TRAIN, *overrides])
    with open_session(overrides) as session:
        plan = session.plan(sweep=False)
    specs = [planned.spec for planned in plan.runs]
    runs = [planned.done for planned in plan.runs if planned.done]
    records = [run.record for run in runs]
    minutes = f"{fmean(record.cost.cpu_seconds for record in records) / 60:.1f}"
    form, way = "lines", "a raw tweet a line"
    for target in (target for target in specs[0].targets if target.role == "small"):
        gold = [[record.scores[target.name][split] for record in records] for split in ("dev", "test")]
        raw = [[_scores(run.path, target, split, form, folder) for run in runs] for split in ("dev", "test")]
        for source, splits in (("gold words", gold), (way, raw)):
            shown = gold[0][0].keys() - {"words", "sentences"} | ({"words"} if splits is raw else set())
            cells = [
                "{1:.2f} ({0:.2f})".format(*(fmean(scores[key] for scores in split) for split in splits))
                if key in shown
                else ""
                for key in HEADINGS
            ]
            yield name, f"{target.name}, {source}", *cells, minutes


class Conditions:
    """The overrides for the pairings of the table."""

    def __init__(self, options: Namespace) -> None:
        self.options, self.kept = options, options.keep / "pipeline"
        self.italian = italian_pairing(options)

    def english(self) -> list[str]:
        """Return the pairing of EWT and Tweebank."""
        if not (folder := self.options.tweebank):
            raise SettingsError(
                "Give Tweebank v2's folder with --tweebank, or leave out the English parts with --only."
            )
        return ["pairing=custom", "pairing.large.ud=ewt", f"pairing.small.dir={folder}", "pairing.small.name=tweebank"]

    def all_italian(self) -> list[str]:
        """Return the pairing of ISDT, PoSTWITA and TWITTIRÒ."""
        own = [f"+pairing.extra.postwita.train={self.options.postwita}"] if self.options.postwita else []
        return [*self.italian, "+pairing.extra.postwita.ud=postwita", *own]


def run(options: Namespace, folder: Path) -> None:
    """Print each model's scores, from gold words and from raw text."""
    given, alone = Conditions(options), ["method=stl_small"]

    def part(name: str, overrides: Callable[[], list[str]]) -> Callable[[], Iterator[Row]]:
        return lambda: _rows(name, overrides(), given.kept, folder)

    parts = {
        "tweets": part("TWITTIRÒ", lambda: alone),
        "accurate-tweets": part("TWITTIRÒ", lambda: [*alone, _ACCURATE]),
        "tuned-italian": part("ISDT + PoSTWITA + TWITTIRÒ", lambda: [*given.all_italian(), _TUNED, _MIXED, "mu=0.15"]),
        "tuned-english": part("EWT + Tweebank", lambda: [*given.english(), _TUNED, _ROBERTA, _MIXED, "mu=0.25"]),
    }
    print_rows(("Training data", "Scored on", *HEADINGS.values(), "Core-minutes"), chosen_rows(options, parts))
