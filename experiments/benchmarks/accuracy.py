"""The time to the first paper's accuracy on TWITTIRÒ, dev evaluations included, and what quantising costs."""

from argparse import Namespace
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from treeshift.experiments.benchmarks.harness import (
    TRAIN,
    Row,
    chosen_rows,
    measure,
    plain_copy,
    print_rows,
    supar_settings,
    timed,
)
from treeshift.parser.errors import TreeshiftError

_LAS = 77.5
_SEEDS = (10, 20, 30)
_PAPER = ["method=stl_small", "recipe=dakota2021"]


def run(options: Namespace, folder: Path) -> None:
    """Print the races against SuPar, and the loss from quantising."""
    # SuPar counts subtypes in its LAS, so it gets labels without them: a slightly easier task.
    train = plain_copy(folder, "twittiro", "train", first=1000, subtypes=False)
    dev = plain_copy(folder, "twittiro", "dev", subtypes=False)

    @cache
    def ours() -> tuple[float, dict[str, Any]]:
        found = [
            measure(options, "treeshift", "time_to", overrides=["method=stl_small", f"seed={seed}"], las=_LAS)
            for seed in _SEEDS
        ]
        if not all(entry["reached"] for entry in found):
            raise TreeshiftError(f"recipe=fast did not reach {_LAS} dev LAS with every seed.")
        return median(entry["seconds"] for entry in found), found[0]["recipe"]

    def race(name: str, recipe: dict[str, Any], seeds: tuple[int, ...], limit: float) -> Iterator[Row]:
        """SuPar is stopped at `limit` times our time; if it has not arrived, the ratio is a lower bound."""
        seconds = ours()[0]
        arguments = {"train": train, "dev": dev, "settings": supar_settings(recipe), "limit": limit * seconds}
        found = [measure(options, "supar", "time_to", seed=seed, las=_LAS, **arguments) for seed in seeds]
        middle = sorted(found, key=lambda entry: (not entry["reached"], entry["seconds"]))[len(found) // 2]
        over = "" if middle["reached"] else "over "
        theirs = f"{over}{middle['seconds']:.0f} ({middle['best']:.2f} in {middle['epochs']} epochs)"
        ratio = f"{over}{middle['seconds'] / seconds:.1f}x"
        yield f"Seconds to {_LAS} dev LAS, {name}", f"{seconds:.1f}", theirs, ratio

    def paper() -> Iterator[Row]:
        overrides = [*_PAPER, "max_updates=1"]
        recipe = measure(options, "treeshift", "time_to", overrides=overrides, las=_LAS)["recipe"]
        return race("SuPar as in the paper", recipe, _SEEDS[:1], limit=31)

    def quantised() -> Iterator[Row]:
        model = options.model
        if model is None:
            timed([*TRAIN, *_PAPER, "max_updates=992", f"out_dir={folder / 'runs'}"])
            model = next((folder / "runs").iterdir())
        for treebank in ("twittiro", "postwita", "isdt"):
            source = plain_copy(folder, treebank, "dev")
            rounded, exact = (
                measure(options, "treeshift", "parse", model=model, source=source, quantised=way, score=True)["las"]
                for way in (True, False)
            )
            name = f"LAS on {treebank} dev, quantised, against itself in float32"
            yield name, f"{rounded:.2f}", f"{exact:.2f}", f"{rounded - exact:+.2f}"

    parts = {
        "fair": lambda: race("SuPar with fast's sizes and rate", ours()[1], _SEEDS, limit=6),
        "paper": paper,
        "quantised": quantised,
    }
    print_rows(("Measure", "treeshift", "SuPar", "Ratio"), chosen_rows(options, parts))
