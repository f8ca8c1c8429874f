"""`adapt` with 300 trees of eight targets, against trees that it never saw. The benchmark resumes."""

import csv
import json
import os
import resource
import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import yaml

from treeshift.analysis.stats.bootstrap import Block, difference, score_interval
from treeshift.experiments import machine
from treeshift.experiments.adaptation.evaluation import TestSet
from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    treebank_file,
    write_trees,
)
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
from treeshift.experiments.data.digests import shuffled
from treeshift.experiments.data.duplicates import without_duplicates
from treeshift.experiments.data.locating import files_in, released
from treeshift.parser.errors import SettingsError
from treeshift.parser.inference.calibration import calibration_error
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.reading import read
from treeshift.parser.scoring import count, right_words
from treeshift.parser.sentence import BELIEF, Sentence, Tree
from treeshift.parser.system.files import write_json

TREES = 300
_MOST_UNSEEN = 1200
_PAIRINGS = {
    "french": "sequoia_rhapsodie",
    "turkish": "imst_atis",
    "irish": "idt_twittirish",
    "korean": "kgsd_ksl",
    "portuguese": "porttinari_dantestocks",
    "slovenian": "ssj_sst",
}
_LANGUAGES = ("italian", "english", *_PAIRINGS)
_WITH_BEST = ("slovenian",)  # which has few word pieces, so that fine-tuning costs little


def _folders(pairing: str) -> list[Path]:
    """Return the folders of a shipped pairing's source and target."""
    settings = yaml.safe_load((resources.files("treeshift.conf") / "pairing" / f"{pairing}.yaml").read_bytes())
    places = [settings[role] for role in ("large", "small")]
    return [released(each["ud"], each["release"], data_root(None), downloads=True)[0] for each in places]


class CommandCost(NamedTuple):
    """The time and memory that a command used, and its number of cores."""

    cores: int
    seconds: float
    core_seconds: float


def _core_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Pair:
    """A source treebank with 300 random target trees, and held-out target trees that duplicate neither."""

    def __init__(self, options: Namespace, language: str) -> None:
        if language == "italian":
            self.source, files = options.isdt or "isdt", {split: [treebank_file("twittiro", split)] for split in SPLITS}
        elif language in _PAIRINGS:
            source, target = _folders(_PAIRINGS[language])
            self.source, files = str(source), files_in(target, language)[0]
        elif options.tweebank:
            self.source, files = "ewt", files_in(Path(options.tweebank), "--tweebank")[0]
        else:
            raise SettingsError("Give Tweebank v2's folder with --tweebank, or choose other parts with --only.")
        self.splits = {split: read(paths[0]) for split, paths in files.items()}
        every = [sentence for split in SPLITS for sentence in self.splits.get(split, ())]
        self.given = [every[index] for index in shuffled(len(every), "adaptation")[:TREES]]
        others = without_duplicates(every, of=[*self.given, *self._source_trees()])
        self.unseen = [others[index] for index in sorted(shuffled(len(others), "unseen")[:_MOST_UNSEEN])]
        self.kept: Path = options.keep / "adaptation" / language
        self.kept.mkdir(parents=True, exist_ok=True)

    def _source_trees(self) -> list[Sentence]:
        if self.source in CATALOGUE:
            return read(treebank_file(self.source, "train"))
        files = files_in(Path(self.source), "the source")[0]
        return [tree for split in (["train"] if "train" in files else files) for tree in read(files[split][0])]

    def own_cache(self, effort: str) -> AbstractContextManager[Any]:
        """Return a context in which commands have a cache that only this pair and effort have filled."""
        cache = self.kept / f"{effort}-cache"
        return mock.patch.dict(os.environ, TREESHIFT_DATA=str(data_root(None)), TREESHIFT_CACHE=str(cache))

    def adapted(self, effort: str) -> tuple[Path, CommandCost]:
        """Return the adapted folder and its cost."""
        folder, mark = self.kept / effort, self.kept / f"{effort}-cost.json"
        if not mark.exists():
            target = write_trees(self.kept / "target.conllu", self.given)
            files = ["--source", self.source, "--target", str(target), "-o", str(folder)]
            cores, used = min(2, machine.cores()), _core_seconds_of_children()
            with self.own_cache(effort):
                seconds, _ = timed([*TREESHIFT, "adapt", *files, "--effort", effort, f"workers={cores}"])
            used = _core_seconds_of_children() - used
            write_json(mark, CommandCost(cores, seconds, used)._asdict())
        return folder, CommandCost(**json.loads(mark.read_bytes()))

    def source_model(self, effort: str) -> Path:
        """Return the run that `adapt` trained on the source."""
        folder, _ = self.adapted(effort)
        return folder / json.loads((folder / "summary.json").read_bytes())["start"]


def _right_words(parser: Parser, gold: list[Sentence]) -> tuple[np.ndarray, float]:
    """Return how many words of each sentence get the right head and relation, and the calibration error."""
    found = [annotation for _, annotation in parser.annotations(gold, ParseOptions(confidence=True))]
    trees = list(map(Tree.of, found))
    probabilities = np.concatenate([annotation[BELIEF] for annotation in found])
    return np.array(count(gold, trees).labelled), calibration_error(probabilities, np.array(right_words(gold, trees)))


def _target_only(pair: Pair, effort: str, commands: list[str]) -> np.ndarray:
    """Train on all the given trees as `adapt` did in each fold, and return the right words of each unseen sentence."""
    overrides = [line for line in shlex.split(commands[1])[2:] if not line.startswith("fold=")]
    with pair.own_cache(effort):
        (run,) = trained([*overrides, "fold=all"])
    trees = [Tree.of(annotation) for _, annotation in Parser.load(run.path).annotations(pair.unseen, ParseOptions())]
    return np.array(count(pair.unseen, trees).labelled)


def _measured(pair: Pair, effort: str) -> dict[str, Any]:
    """Adapt, and return the row of results. It also has the right words of each unseen sentence."""
    folder, cost = pair.adapted(effort)
    summary = json.loads((folder / "summary.json").read_bytes())
    words = np.array(list(map(len, pair.unseen)))
    parser = Parser.load(folder / "model")
    right, miscalibration = _right_words(parser, pair.unseen)
    from_text = TestSet(pair.unseen, folder / "model").from_text(parser)
    row: dict[str, Any] = {"pair": pair.kept.name, "effort": effort, "cores": cost.cores}
    row["minutes"] = cost.seconds / 60 if cost.cores > 1 else None  # one core's time is in the next column
    row |= {"core_minutes": cost.core_seconds / 60, "winner": summary["winner"]}
    row |= zip(("reported", "reported_low", "reported_high"), (summary["las"], *summary["interval"]))
    row |= {"unseen_trees": len(words)}
    row |= zip(("unseen", "unseen_low", "unseen_high"), score_interval(words, right))
    row |= {form: scores and scores["las"] for form, scores in from_text.items()}

    if effort == "best":
        candidates = {"standard": np.array(_kept_row(pair, "standard")["right"])}
    else:
        source, source_miscalibration = _right_words(Parser.load(pair.source_model(effort)), pair.unseen)
        candidates = {"source_only": source, "target_only": _target_only(pair, effort, summary["commands"])}
        row["source_calibration_error"] = source_miscalibration
    row |= {name: 100 * own.sum() / words.sum() for name, own in candidates.items()}
    gain = difference([Block(words, max(candidates.values(), key=np.sum)[None], right[None])])
    row |= {"gain": gain.difference, "gain_low": gain.low, "gain_high": gain.high}
    return row | {"calibration_error": miscalibration, "right": right.tolist()}


def _kept_row(pair: Pair, effort: str) -> dict[str, Any]:
    path = pair.kept / f"{effort}-row.json"
    if not path.exists():
        write_json(path, _measured(pair, effort))
    return json.loads(path.read_bytes())


def _cell(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value


def _rows(options: Namespace, language: str, effort: str) -> Iterator[Row]:
    row = _kept_row(Pair(options, language), effort)
    yield from ((f"{language}, {effort}", name, _cell(value)) for name, value in row.items() if name != "right")


def _write_table(keep: Path) -> None:
    """Write every row that has been kept into adaptation.csv."""
    paths = (keep / "adaptation" / language / f"{effort}-row.json" for language, effort in _runs())
    rows = [json.loads(path.read_bytes()) for path in paths if path.exists()]
    header = list(dict.fromkeys(name for row in rows for name in row if name != "right"))
    with (keep / "adaptation.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([header, *([_cell(row.get(name)) for name in header] for row in rows)])


def _runs() -> Iterator[tuple[str, str]]:
    for language in _LANGUAGES:
        yield from ((language, effort) for effort in ("quick", "standard"))
        if language in _WITH_BEST:
            yield language, "best"


def run(options: Namespace, folder: Path) -> None:
    """Print what `adapt` achieves, and write it to adaptation.csv among the kept files."""
    parts = {f"{language}-{effort}": partial(_rows, options, language, effort) for language, effort in _runs()}
    print_rows(("Run", "Measure", "Result"), chosen_rows(options, parts))
    _write_table(options.keep)
