"""The annotation loop on real treebanks: `adapt` against trees that it never saw, updates, slips and `select`."""

import json
import os
import random
import re
import shlex
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import resources
from pathlib import Path
from unittest import mock

import numpy as np
import yaml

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
from treeshift.experiments.data.locating import files_in, released
from treeshift.experiments.workflows.testing import TestSet
from treeshift.parser.errors import SettingsError
from treeshift.parser.inference.calibration import calibration_error
from treeshift.parser.inference.choosing import most_doubtful, most_instructive, only_at
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.reading import read
from treeshift.parser.scoring import count, right_words, universal
from treeshift.parser.sentence import BELIEF, COLUMNS, UNKNOWN_HEAD, Annotation, Sentence, Tree

_TREES = 300
_PAIRINGS = {
    "french": "sequoia_rhapsodie",
    "turkish": "imst_atis",
    "irish": "idt_twittirish",
    "korean": "kgsd_ksl",
    "portuguese": "porttinari_dantestocks",
    "slovenian": "ssj_sst",
}
_ROUNDS, _ROUND_WORDS, _SEEDS = 4, 1500, (10, 20, 30)
_LOOP = ["method=stl_small", "recipe.lr=2.5e-3", "recipe.batch_size=300", "recipe.epochs=12", "recipe.evaluations=1"]


def _folders(pairing: str) -> list[Path]:
    """Return the folders of a shipped pairing's source and target."""
    settings = yaml.safe_load((resources.files("treeshift.conf") / "pairing" / f"{pairing}.yaml").read_bytes())
    places = [settings[role] for role in ("large", "small")]
    return [released(each["ud"], each["release"], data_root(None), downloads=True)[0] for each in places]


class Pair:
    """These are 300 of a target's trees, drawn at random, and the others that neither they nor the source repeat."""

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
        self.given = [every[index] for index in shuffled(len(every), "adaptation")[:_TREES]]
        self.unseen = without_copies(every, of=[*self.given, *self._source_trees()])
        self.kept: Path = options.keep / "adaptation" / language
        self.kept.mkdir(parents=True, exist_ok=True)

    def _source_trees(self) -> list[Sentence]:
        if self.source in CATALOGUE:
            return read(treebank_file(self.source, "train"))
        files = files_in(Path(self.source), "the source")[0]
        return [tree for split in (["train"] if "train" in files else files) for tree in read(files[split][0])]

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


def _adapt_rows(pair: Pair, effort: str, scratch: Path) -> Iterator[Row]:
    folder, seconds = pair.adapted(effort, scratch)
    summary, name = json.loads((folder / "summary.json").read_bytes()), f"{pair.kept.name}, {effort}"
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
    words = np.array(list(map(len, pair.unseen)))
    for title, model in models.items():
        confidence = title != "target only"  # which has no dev set to be calibrated on
        found = [
            annotation
            for _, annotation in Parser.load(model).annotations(pair.unseen, ParseOptions(confidence=confidence))
        ]
        right = np.array(count(pair.unseen, list(map(Tree.of, found))).labelled)
        yield (
            name,
            f"LAS on {len(words):,} unseen trees: {title}",
            "{:.2f} [{:.2f}, {:.2f}]".format(*score_interval(words, right)),
        )
        if confidence:
            yield name, f"calibration error there: {title}", _miscalibration(pair.unseen, found)
    raw = TestSet(pair.unseen, models["its model"]).from_text(Parser.load(models["its model"]))
    for form, scores in raw.items():
        yield name, f"LAS there from text, as `{form}`: its model", f"{scores['las']:.2f}" if scores else ""


def _update_rows(pair: Pair, scratch: Path) -> Iterator[Row]:
    """Time an update with 100 more trees, which is scored on a test set of 300."""
    first, seconds = pair.adapted("quick", scratch)
    folder = shutil.copytree(first, scratch / "updated")
    target = write_trees(scratch / "tweets.conllu", [*pair.given, *pair.unseen[:100]])
    test = write_trees(scratch / "test.conllu", pair.unseen[-_TREES:])
    taken, _ = timed([*TREESHIFT, "adapt", "-o", str(folder), "--update", "--target", str(target), "--test", str(test)])
    yield "update", "seconds, and their share of the first round's", f"{taken:.0f} ({taken / seconds:.0%})"


def _with_error(sentence: Sentence, word: int, labels: list[str], draw: random.Random) -> Sentence:
    """Give a word another relation, or another head within five words that leaves a tree. Each is as likely."""
    heads, own = list(sentence.heads), list(sentence.labels)

    def is_below(head: int) -> bool:
        while head and head != word + 1:
            head = heads[head - 1]
        return bool(head)

    near = range(max(1, word - 4), min(len(sentence), word + 6) + 1)
    others = [head for head in near if head != heads[word] and not is_below(head)]
    if others and draw.random() < 0.5:
        heads[word] = draw.choice(others)
    else:
        own[word] = draw.choice([label for label in labels if universal(label) != universal(own[word])])
    text = sentence.with_columns({"head": heads, "deprel": own}).rstrip("\n")
    return replace(sentence, text=text, heads=tuple(heads), labels=tuple(own))


def _slip_rows(pair: Pair, scratch: Path) -> Iterator[Row]:
    """Plant errors in 2% of the arcs, adapt from the source's model, and count them among the report's slips."""
    draw, trees = random.Random(0), list(pair.given)
    arcs = [(number, word) for number, tree in enumerate(trees) for word, head in enumerate(tree.heads) if head]
    labels = [trees[number].labels[word] for number, word in arcs]
    planted = draw.sample(arcs, round(0.02 * sum(map(len, trees))))
    for number, word in planted:
        trees[number] = _with_error(trees[number], word, labels, draw)
    target = write_trees(scratch / "planted.conllu", trees)
    source = next((pair.adapted("quick", scratch)[0] / "runs").glob("*-stl_large-*/model"))
    files = ["--source", str(source), "--target", str(target), "-o", str(scratch / "planted")]
    timed([*TREESHIFT, "adapt", *files, "--effort", "quick"])
    report = (scratch / "planted" / "report.html").read_text("utf-8")
    listed = list(map(int, re.findall(r'class="slip"><summary>[^<]*, line (\d+):', report)))
    written = read(target)
    lines = {written[n].line + written[n].text.partition(f"\n{word + 1}\t")[0].count("\n") + 1 for n, word in planted}
    yield "slips", f"of {len(planted)} planted errors, among the {len(listed)} listed", len(lines.intersection(listed))


def _corrected(sentence: Sentence, found: Annotation, share: float) -> Sentence:
    """Return a sentence as an annotator would from `select --partial`."""
    gold = {name: sentence.column(name) for name in COLUMNS[2:]}
    places = most_doubtful(found, share)
    heads = [head if place in places else UNKNOWN_HEAD for place, head in enumerate(sentence.heads)]
    return replace(sentence, text=sentence.with_columns(only_at(places, gold)).rstrip("\n"), heads=heads)


def _loop(pair: Pair, start: Path, seed: int, share: float | None) -> list[float]:
    """Test LAS after each round. With no `share` the sentences are drawn at random, as the first round's always are."""
    pool, model, scores = [pair.splits["train"][i] for i in shuffled(len(pair.splits["train"]), seed)], start, []
    held = {split: write_trees(pair.kept / f"{split}.conllu", pair.splits[split]) for split in ("dev", "test")}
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
        files = held | {"train": write_trees(pair.kept / "taken.conllu", taken)}
        data = ["pairing=custom", *(f"pairing.small.{split}={path}" for split, path in files.items())]
        if any(sentence.partial for sentence in taken):
            data.append("partial=true")
        (run,) = trained([*data, f"init={start}", *_LOOP, f"seed={seed}", "threads=1", f"out_dir={pair.kept / 'loop'}"])
        model = run.path
        scores.append(run.record.scores["small"].test.las)
    return scores


def _select_rows(pair: Pair, scratch: Path) -> Iterator[Row]:
    start = next((pair.adapted("quick", scratch)[0] / "runs").glob("*-stl_large-*/model")).parent
    words = _ROUND_WORDS * np.arange(1, _ROUNDS + 1)
    shares = {"at random": None, "select": 1.0, "select --partial 0.33": 0.33}
    curves = {name: np.array([_loop(pair, start, seed, share) for seed in _SEEDS]) for name, share in shares.items()}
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
        return _adapt_rows(Pair(options, language), effort, folder)

    parts: dict[str, Callable[[], Iterator[Row]]] = {
        f"{language}-{effort}": partial(adapt_rows, language, effort)
        for language in ("italian", "english", *_PAIRINGS)
        for effort in ("quick", "standard")
    }
    parts["update"] = lambda: _update_rows(Pair(options, "italian"), folder)
    parts["slips"] = lambda: _slip_rows(Pair(options, "italian"), folder)
    parts["select"] = lambda: _select_rows(Pair(options, "english"), folder)
    print_rows(("Run", "Measure", "Result"), chosen_rows(options, parts))
