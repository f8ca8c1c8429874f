"""Words a second and peak memory, beside SuPar: the same networks, data, batches and threads, taking turns."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from treeshift.experiments.benchmarks.harness import Row, chosen_rows, measure, plain_copy, print_rows, supar_settings

_PAPER = ["method=stl_small", "recipe=dakota2021"]
_COMPACT_SIZES = {"word_dim": 64, "tag_dim": 64, "lstm_layers": 2, "lstm_hidden": 128, "arc_dim": 128, "label_dim": 48}
_COMPACT = [*_PAPER, *(f"recipe.{key}={size}" for key, size in _COMPACT_SIZES.items())]
_BERT = ["pairing=ewt_gum", "embedding=bert", "recipe=striebel2024", "recipe.frozen_updates=0"]


def _median(found: list[dict[str, Any]], key: str) -> float:
    return median(entry[key] for entry in found)


def _rates(name: str, words: int, ours: float, theirs: float) -> Row:
    return name, f"{words / ours:,.0f}", f"{words / theirs:,.0f}", f"{theirs / ours:.2f}x"


def _network(options: Namespace, folder: Path, name: str, overrides: list[str]) -> Iterator[Row]:
    train, text = plain_copy(folder, "twittiro", "train", first=1000), plain_copy(folder, "isdt", "dev")
    parses = overrides is _PAPER
    ours, theirs, exact, rounded = [], [], [], []
    for _ in range(options.repeats):
        ours.append(measure(options, "treeshift", "epoch", overrides=overrides, save=folder / "model"))
        settings = supar_settings(ours[-1]["recipe"])
        theirs.append(
            measure(options, "supar", "epoch", train=train, settings=settings, parse=text if parses else None)
        )
        if parses:
            exact.append(measure(options, "treeshift", "parse", model=folder / "model", source=text))
            rounded.append(measure(options, "treeshift", "parse", model=folder / "model", source=text, quantised=True))
    seconds = _median(ours, "seconds"), _median(theirs, "seconds")
    yield _rates(f"Training words/s, {name}", ours[0]["words"], *seconds)
    rate = _median(ours, "machine_flops")
    share = _median(ours, "flops") / rate
    shares = f"{share:.0%}", f"{share * seconds[0] / seconds[1]:.0%}"
    yield f"Useful arithmetic, as a share of the measured {rate / 1e9:.0f} GFLOP/s", *shares, ""
    memory = _median(ours, "memory") / 1e6, _median(theirs, "memory") / 1e6
    yield (
        f"Peak MB in training, {name}",
        f"{memory[0]:,.0f}",
        f"{memory[1]:,.0f}",
        f"{memory[0] / memory[1]:.2f}x",
    )
    if parses:
        words, baseline = exact[0]["words"], _median(theirs, "parse_seconds")
        yield _rates("Parsing words/s, float32", words, _median(exact, "seconds"), baseline)
        yield _rates("Parsing words/s, quantised", words, _median(rounded, "seconds"), baseline)


def _bert(options: Namespace) -> Iterator[Row]:
    seconds = measure(options, "treeshift", "bert_updates", overrides=_BERT, updates=options.repeats + 2)
    packed, padded = (sum(seconds[way]) / len(seconds[way]) for way in ("packed", "padded"))
    yield (
        "Seconds an update, bert-base, against itself padded",
        f"{packed:.2f}",
        f"{padded:.2f}",
        f"{padded / packed:.2f}x",
    )


def _scaling(options: Namespace, folder: Path) -> Iterator[Row]:
    measure(options, "treeshift", "epoch", overrides=_COMPACT, save=folder / "model")
    text, found = plain_copy(folder, "isdt", "dev").read_text("utf-8"), []
    for copies in (50, 5):
        (folder / "input").write_text(text * copies, "utf-8")
        found.append(measure(options, "treeshift", "parse", model=folder / "model", source=folder / "input"))
    against = f"{found[0]['words']:,} words, against itself on a tenth"
    for key, label, unit in (("seconds", "Seconds", 1), ("memory", "Peak MB", 1e6)):
        more, less = (entry[key] / unit for entry in found)
        yield f"{label} to parse {against}", f"{more:.1f}", f"{less:.1f}", f"{more / less:.2f}x"


def run(options: Namespace, folder: Path) -> None:
    """Print the speed and the memory of training and parsing, beside SuPar's."""
    parts = {
        "compact": lambda: _network(options, folder, "compact network", _COMPACT),
        "paper": lambda: _network(options, folder, "the paper's network", _PAPER),
        "bert": lambda: _bert(options),
        "scaling": lambda: _scaling(options, folder),
    }
    print_rows(("Measure", "treeshift", "SuPar", "Ratio"), chosen_rows(options, parts))
