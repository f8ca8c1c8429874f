"""How often the 95% interval holds the true gain in real runs, on disjoint draws of 300 trees from one treebank.

A parser of tweets is adapted to each draw from ISDT. The gain is that of a warm start with 30 updates over one with 10,
and its mean over all the draws stands for the truth. The benchmark resumes.
"""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treeshift.analysis.records.tables import Columns
from treeshift.analysis.stats.bootstrap import Block, Difference, difference
from treeshift.experiments import machine
from treeshift.experiments.benchmarks.coverage import coverage_and_width
from treeshift.experiments.benchmarks.harness import TRAIN, print_rows, timed, trained, write_trees
from treeshift.experiments.config.overrides import quote
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.digests import shuffled
from treeshift.experiments.data.locating import files_in, released
from treeshift.experiments.launch.sweeper import open_session
from treeshift.parser.reading import read

_DRAWS, _TREES = 30, 300
_UPDATES, _FOLDS, _SEEDS = (10, 30), (0, 1, 2, 3, 4), (10, 20, 30)
_PARSER = ["method=stl_small", "embedding=word_pos", "recipe=fast"]


class DrawRun(NamedTuple):
    """One run on one random sample of 300 trees."""

    updates: int
    fold: int
    seed: int


class Design(NamedTuple):
    """The folds and seeds from which an interval is computed."""

    folds: Sequence[int]
    seeds: Sequence[int]

    def gain(self, counts: Mapping[DrawRun, Columns]) -> Difference:
        """Return the gain on one sample of trees, from its runs' per-sentence counts."""
        blocks = []
        for fold in self.folds:
            first, second = ([counts[DrawRun(n, fold, seed)] for seed in self.seeds] for n in _UPDATES)
            right = [np.array([run["labelled"] for run in side]) for side in (first, second)]
            blocks.append(Block(np.array(first[0]["words"]), right[0], right[1]))
        return difference(blocks)


_DESIGNS = {
    "Five folds": Design(_FOLDS, _SEEDS[:1]),
    "Three folds": Design(_FOLDS[:3], _SEEDS[:1]),
    "Three seeds": Design(_FOLDS[:1], _SEEDS),
    "Two seeds": Design(_FOLDS[:1], _SEEDS[:2]),
}


def _write_draws(options: Namespace, folder: Path) -> list[Path]:
    """Write disjoint random samples of ISDT's training set, and return their files."""
    isdt = Path(options.isdt) if options.isdt else released("isdt", "2.6", data_root(None), downloads=True)[0]
    trees = read(files_in(isdt, "--isdt")[0]["train"][0])
    order = np.array(shuffled(len(trees), "draws")[: _DRAWS * _TREES]).reshape(_DRAWS, _TREES)
    folder.mkdir(parents=True, exist_ok=True)
    return [write_trees(folder / f"draw{n}.conllu", (trees[i] for i in own)) for n, own in enumerate(order)]


def _train(files: Sequence[Path], folder: Path) -> list[dict[DrawRun, Columns]]:
    """Train every fold with one seed and the first fold with all, and return the test counts of each draw's runs."""
    out_dir = f"out_dir={quote(str(folder / 'runs'))}"
    (start,) = trained(["pairing=custom", "pairing.small.ud=twittiro", *_PARSER, out_dir])
    draws = ",".join(quote(str(path)) for path in files)
    data = ["pairing=custom", "pairing.small.name=draw", f"pairing.small.file={draws}", "pairing.small.folds=5"]
    lengths = [f"recipe.updates={','.join(map(str, _UPDATES))}", "recipe.evaluations=1"]
    shared = [*data, *_PARSER, *lengths, f"init={quote(str(start.path))}", out_dir, f"workers={machine.cores()}"]
    counts: dict[str, dict[DrawRun, Columns]] = {str(path): {} for path in files}
    for design in (_DESIGNS["Five folds"], _DESIGNS["Three seeds"]):
        overrides = [*shared, f"fold={','.join(map(str, design.folds))}", f"seed={','.join(map(str, design.seeds))}"]
        timed([*TRAIN, "-m", *overrides])
        with open_session(overrides) as session:
            planned_runs = session.plan().runs
        for planned in planned_runs:
            config = planned.point.config
            assert planned.done
            trial = DrawRun(config["recipe"]["updates"], config["fold"], config["seed"])
            counts[config["pairing"]["small"]["file"]][trial] = planned.done.sentences("draw", "test")
    return list(counts.values())


def run(options: Namespace, folder: Path) -> None:
    """Print the coverage and the width for each number of folds and seeds."""
    kept = options.keep.absolute() / "draws"
    draws = _train(_write_draws(options, kept), kept)
    truth = float(np.mean([_DESIGNS["Five folds"].gain(counts).difference for counts in draws]))
    rows = []
    for name, design in _DESIGNS.items():
        held, width = coverage_and_width([design.gain(counts) for counts in draws], truth)
        rows.append((name, f"{round(held * len(draws))} of {len(draws)}", f"{width:.2f}x"))
    print_rows((f"True gain {truth:+.2f}", "Intervals that hold it", "Width, over what is needed"), rows)
