"""The annotation loop on real treebanks: updates, error detection and `select`, from the folders of `adaptation`."""

import random
import re
import shutil
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from treeshift.experiments.benchmarks.adaptation import TREES, Pair
from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    write_trees,
)
from treeshift.experiments.data.digests import shuffled
from treeshift.parser.inference.choosing import most_doubtful, most_instructive, only_at
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.reading import read
from treeshift.parser.scoring import universal
from treeshift.parser.sentence import COLUMNS, UNKNOWN_HEAD, Annotation, Sentence

_ROUNDS, _ROUND_WORDS, _SEEDS = 4, 1500, (10, 20, 30)
_LOOP = ["method=stl_small", "recipe.lr=2.5e-3", "recipe.batch_size=300", "recipe.epochs=12", "recipe.evaluations=1"]


def _update_rows(pair: Pair, scratch: Path) -> Iterator[Row]:
    """Time an update with 100 more trees, which is scored on a test set of 300."""
    first, cost = pair.adapted("quick")
    folder = shutil.copytree(first, scratch / "updated")
    target = write_trees(scratch / "tweets.conllu", [*pair.given, *pair.unseen[:100]])
    test = write_trees(scratch / "test.conllu", pair.unseen[-TREES:])
    taken, _ = timed([*TREESHIFT, "adapt", "-o", str(folder), "--update", "--target", str(target), "--test", str(test)])
    yield "update", "seconds, and their share of the first round's", f"{taken:.0f} ({taken / cost.seconds:.0%})"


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


def _error_rows(pair: Pair, scratch: Path) -> Iterator[Row]:
    """Plant errors in 2% of the arcs, adapt from the source's model, and count those that the report finds."""
    draw, trees = random.Random(0), list(pair.given)
    arcs = [(number, word) for number, tree in enumerate(trees) for word, head in enumerate(tree.heads) if head]
    labels = [trees[number].labels[word] for number, word in arcs]
    planted = draw.sample(arcs, round(0.02 * sum(map(len, trees))))
    for number, word in planted:
        trees[number] = _with_error(trees[number], word, labels, draw)
    target = write_trees(scratch / "planted.conllu", trees)
    source = pair.source_model("quick")
    files = ["--source", str(source), "--target", str(target), "-o", str(scratch / "planted")]
    timed([*TREESHIFT, "adapt", *files, "--effort", "quick"])
    report = (scratch / "planted" / "report.html").read_text("utf-8")
    listed = list(map(int, re.findall(r'class="suspect"><summary>[^<]*, line (\d+):', report)))
    written = read(target)
    lines = {written[n].line + written[n].text.partition(f"\n{word + 1}\t")[0].count("\n") + 1 for n, word in planted}
    yield "errors", f"of {len(planted)} planted errors, among the {len(listed)} listed", len(lines.intersection(listed))


def _corrected(sentence: Sentence, found: Annotation, share: float) -> Sentence:
    """Return a sentence with gold arcs for just the words that `select --partial` asks an annotator to correct."""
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


def _select_rows(pair: Pair) -> Iterator[Row]:
    start = pair.source_model("quick")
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
    """Print the time of an update, the annotation errors that the report finds, and the words that `select` saves."""
    parts = {
        "update": lambda: _update_rows(Pair(options, "italian"), folder),
        "errors": lambda: _error_rows(Pair(options, "italian"), folder),
        "select": lambda: _select_rows(Pair(options, "english")),
    }
    print_rows(("Run", "Measure", "Result"), chosen_rows(options, parts))
