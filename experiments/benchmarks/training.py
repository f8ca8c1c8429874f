"""Whole training runs: their speed beside another install of treeshift, and their accuracy in bfloat16."""

import json
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from treeshift.experiments.benchmarks.harness import Row, chosen_rows, italian_pairing, print_rows, trained
from treeshift.parser.errors import SettingsError

_SLOVENIAN = ["pairing=ssj_sst", "size=4000", "small_size=300", "embedding.tags=upos"]
_ONE_EVALUATION = "recipe.evaluate_every=10000"


def _words_per_second(python: str, overrides: list[str], folder: Path) -> float:
    """Return a run's training words a CPU second, with its dev evaluations. Any release can be measured so."""
    command = [python, "-P", "-m", "treeshift.experiments.train", *overrides, "threads=1", "save_model=false"]
    subprocess.run([*command, f"out_dir={folder / 'run'}"], check=True, capture_output=True)
    (cost,) = (json.loads(path.read_bytes())["cost"] for path in folder.glob("run/*/result.json"))
    shutil.rmtree(folder / "run")
    return float(cost["words"] / cost["cpu_seconds"])


def _speed(options: Namespace, folder: Path) -> Iterator[Row]:
    if not Path(options.baseline).exists():
        raise SettingsError(f"{options.baseline} is missing; `make bench-training` installs the last release there.")
    italian = italian_pairing(options)
    runs = {
        "fast, 1k": [*italian, "size=1000", "recipe=fast"],
        "fast, full size": [*italian, "recipe=fast", "max_updates=250", _ONE_EVALUATION],
        "compact, 1k": [*italian, "size=1000", "recipe=compact", "max_updates=1000", "recipe.evaluations=2"],
        "compact, full size": [*italian, "recipe=compact", "max_updates=250", _ONE_EVALUATION],
        "dakota2021": [*italian, "size=1000", "recipe=dakota2021", "max_updates=128"],
        "striebel2024": ["pairing=ewt_gum", "recipe=striebel2024", "recipe.frozen_updates=0", "max_updates=25"],
        "fast, Slovenian": [*_SLOVENIAN, "recipe=fast", "max_updates=800", "recipe.evaluations=8"],
    }
    for name, overrides in runs.items():
        pythons = (sys.executable, options.baseline)
        turns = [[_words_per_second(python, overrides, folder) for python in pythons] for _ in range(options.repeats)]
        ours, theirs = map(median, zip(*turns))
        yield f"Training words/s: {name}", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}x"


def _mean_dev_las(overrides: list[str]) -> float:
    runs = [run for seed in (10, 20, 30) for run in trained([*overrides, f"seed={seed}"])]
    return fmean(scores.dev.las for run in runs for scores in run.record.scores.values())


def _precision(options: Namespace) -> Iterator[Row]:
    pairings = {"Italian": [*italian_pairing(options), "size=1000"], "Slovenian": _SLOVENIAN}
    for language, pairing in pairings.items():
        for w in ("null", "0.1"):
            settings = [*pairing, "recipe=fast", f"w={w}", "threads=1", f"out_dir={options.keep / 'precision'}"]
            rounded, exact = (_mean_dev_las([*settings, f"precision={name}"]) for name in ("bf16", "fp32"))
            label = f"Dev LAS in bfloat16 against float32, both treebanks: {language}, w={w}"
            yield label, f"{rounded:.2f}", f"{exact:.2f}", f"{rounded - exact:+.2f}"


def run(options: Namespace, folder: Path) -> None:
    """Print each comparison. The two sides take turns, and each speed is a median."""
    parts = {"speed": lambda: _speed(options, folder), "precision": lambda: _precision(options)}
    print_rows(("Measure", "Result", "Reference", "Ratio or difference"), chosen_rows(options, parts))
