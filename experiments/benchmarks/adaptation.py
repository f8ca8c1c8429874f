"""The annotation loop on real tweets: `adapt` against tweets that it never saw, calibration, and `select`."""

import json
import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from treeshift.analysis.stats.bootstrap import score_interval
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
from treeshift.experiments.data.copies import without_copies
from treeshift.experiments.data.digests import shuffled
from treeshift.experiments.data.locating import files_in
from treeshift.parser.errors import SettingsError
from treeshift.parser.inference.calibration import calibration_error
from treeshift.parser.inference.choosing import most_doubtful, most_instructive, only_at
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.reading import read
from treeshift.parser.scoring import count, right_words
from treeshift.parser.sentence import BELIEF, COLUMNS, UNKNOWN_HEAD, Annotation, Sentence, Tree

_TREES = 300
_ROUNDS, _ROUND_WORDS, _SEEDS = 4, 1500, (10, 20, 30)
_LOOP = ["method=stl_small", "recipe.lr=2.5e-3", "recipe.batch_size=300", "recipe.epochs=12", "recipe.evaluations=1"]


class Tweets:
    """These are 300 of a treebank's tweets, drawn at random, and the others that neither they nor the source repeat."""

    def __init__(self, options: Namespace, language: str) -> None:
        if language == "italian":
            self.source, files = options.isdt or "isdt", {split: [treebank_file("twittiro", split)] for split in SPLITS}
        elif options.tweebank:
            self.source, files = "ewt", files_in(Path(options.tweebank), "--tweebank")[0]
        else:
            raise SettingsError("Give Tweebank v2's folder with --tweebank, or choose Italian parts with --only.")
        self.splits = {split: read(files[split][0]) for split in SPLITS}
        every = [sentence for split in SPLITS for sentence in self.splits[split]]
        self.given = [every[index] for index in shuffled(len(every), "adaptation")[:_TREES]]
        self.unseen = without_copies(every, of=[*self.given, *self.source_split("train")])
        self.kept: Path = options.keep / "adaptation" / language
        self.kept.mkdir(parents=True, exist_ok=True)

    def source_split(self, split: str) -> list[Sentence]:
        """Return the source's sentences of train, dev or test."""
        name = str(self.source)
        return read(treebank_file(name, split) if name in CATALOGUE else files_in(Path(name), "--isdt")[0][split][0])

    def adapted(self, effort: str, scratch: Path) -> tuple[Path, float]:
        """Return the adapted folder, and the seconds that it took from cold caches."""
        folder, mark = self.kept / effort, self.kept / f"{effort}.seconds"
        if not mark.exists():
            target = write_trees(self.kept / "tweets.conllu", self.given)
            files = ["--source", self.source, "--target", str(target), "-o", str(folder)]
            with mock.patch.dict(
                os.environ,
                TREESHIFT_DATA=str(data_root(None)),
                TREESHIFT_CACHE=str(scratch / f"{self.kept.name}-{effort}"),
            ):
                mark.write_text(str(timed([*TREESHIFT, "adapt", *files, "--effort", effort, "workers=2"])[0]))
        return folder, float(mark.read_text())


def _miscalibration(gold: list[Sentence], found: list[Annotation]) -> str:
    chances = np.concatenate([annotation[BELIEF] for annotation in found])
    return f"{calibration_error(chances, np.array(right_words(gold, list(map(Tree.of, found))))):.4f}"


def _adapt_rows(tweets: Tweets, effort: str, scratch: Path) -> Iterator[Row]:
    folder, seconds = tweets.adapted(effort, scratch)
    summary, name = json.loads((folder / "summary.json").read_bytes()), f"{tweets.kept.name}, {effort}"
    alone = shlex.split(summary["commands"][1])[2:]
    models = {
        "its model": folder / "model",
        "source only": next((folder / "runs").glob("*-stl_large-*/model")).parent,
        "target only": trained([line for line in alone if not line.startswith("fold=")] + ["fold=all"])[0].path,
    }
    yield name, "minutes", f"{seconds / 60:.1f}"
    yield (
        name,
        f"reported LAS: {summary['winner']}",
        "{:.2f} [{:.2f}, {:.2f}]".format(summary["las"], *summary["interval"]),
    )
    words = np.array(list(map(len, tweets.unseen)))
    for title, model in models.items():
        confidence = title != "target only"  # which has no dev set to be calibrated on
        found = [
            annotation
            for _, annotation in Parser.load(model).annotations(tweets.unseen, ParseOptions(confidence=confidence))
        ]
        right = np.array(count(tweets.unseen, list(map(Tree.of, found))).labelled)
        yield (
            name,
            f"LAS on {len(words):,} unseen tweets: {title}",
            "{:.2f} [{:.2f}, {:.2f}]".format(*score_interval(words, right)),
        )
        if confidence:
            yield name, f"calibration error there: {title}", _miscalibration(tweets.unseen, found)
    home = tweets.source_split("test")
    found = [
        annotation
        for _, annotation in Parser.load(models["source only"]).annotations(home, ParseOptions(confidence=True))
    ]
    yield name, "calibration error on its own test set: source only", _miscalibration(home, found)


def _corrected(sentence: Sentence, found: Annotation, share: float) -> Sentence:
    """Return a sentence as an annotator would from `select --partial`."""
    gold = {name: sentence.column(name) for name in COLUMNS[2:]}
    places = most_doubtful(found, share)
    heads = [head if place in places else UNKNOWN_HEAD for place, head in enumerate(sentence.heads)]
    return replace(sentence, text=sentence.with_columns(only_at(places, gold)).rstrip("\n"), heads=heads)


def _loop(tweets: Tweets, start: Path, seed: int, share: float | None) -> list[float]:
    """Test LAS after each round. With no `share` the sentences are drawn at random, as the first round's always are."""
    pool, model, scores = [tweets.splits["train"][i] for i in shuffled(len(tweets.splits["train"]), seed)], start, []
    held = {split: write_trees(tweets.kept / f"{split}.conllu", tweets.splits[split]) for split in ("dev", "test")}
    taken: list[Sentence] = []
    for number in range(1, _ROUNDS + 1):
        order = iter(pool)
        if share and taken:
            ranked = most_instructive(Parser.load(model).annotations(pool, ParseOptions(confidence=True)), len(pool))
            order = (_corrected(sentence, found, share) for sentence, found in ranked)
        while sum(head != UNKNOWN_HEAD for sentence in taken for head in sentence.heads) < number * _ROUND_WORDS:
            taken.append(next(order))
        lines = {sentence.line for sentence in taken}
        pool = [sentence for sentence in pool if sentence.line not in lines]
        files = held | {"train": write_trees(tweets.kept / "taken.conllu", taken)}
        data = ["pairing=custom", *(f"pairing.small.{split}={path}" for split, path in files.items())]
        if any(sentence.partial for sentence in taken):
            data.append("partial=true")
        (run,) = trained(
            [*data, f"init={start}", *_LOOP, f"seed={seed}", "threads=1", f"out_dir={tweets.kept / 'loop'}"]
        )
        model = run.path
        scores.append(run.record.scores["small"].test.las)
    return scores


def _select_rows(tweets: Tweets, scratch: Path) -> Iterator[Row]:
    start = next((tweets.adapted("quick", scratch)[0] / "runs").glob("*-stl_large-*/model")).parent
    words = _ROUND_WORDS * np.arange(1, _ROUNDS + 1)
    shares = {"at random": None, "select": 1.0, "select --partial 0.33": 0.33}
    curves = {name: np.array([_loop(tweets, start, seed, share) for seed in _SEEDS]) for name, share in shares.items()}
    goal = curves["at random"].mean(0)[-1]
    for name, seeds in curves.items():
        for size, scores in zip(words, seeds.T):
            yield name, f"test LAS at {size:,} words", f"{scores.mean():.2f} ({scores.min():.2f} to {scores.max():.2f})"
        if shares[name]:
            best = np.maximum.accumulate(seeds.mean(0))
            saved = f"{1 - np.interp(goal, best, words) / words[-1]:.0%}" if best[-1] >= goal else "not reached"
            yield name, "words saved in reaching the last of random", saved


def run(options: Namespace, folder: Path) -> None:
    """Print what `adapt` and `select` achieve."""

    def adapt_rows(language: str, effort: str) -> Iterator[Row]:
        return _adapt_rows(Tweets(options, language), effort, folder)

    parts: dict[str, Callable[[], Iterator[Row]]] = {
        f"{language}-{effort}": partial(adapt_rows, language, effort)
        for language in ("italian", "english")
        for effort in ("quick", "standard")
    }
    parts["select"] = lambda: _select_rows(Tweets(options, "english"), folder)
    print_rows(("Run", "Measure", "Result"), chosen_rows(options, parts))
