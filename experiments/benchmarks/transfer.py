"""Ways to learn from 300 tweets with a transformer and no gold tags: w, mu, warm starts and fine-tuning."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from treeshift.analysis.records.runs import Run
from treeshift.analysis.stats.bootstrap import Block, difference
from treeshift.experiments.benchmarks.harness import (
    Row,
    chosen_rows,
    italian_pairing,
    print_rows,
    trained,
    treebank_file,
    write_trees,
)
from treeshift.experiments.data.catalogue import SPLITS
from treeshift.experiments.data.duplicates import without_copies
from treeshift.parser.reading import read

_TREES, _NAME = 300, "tweets"
_FROZEN = "recipe=accurate"
_SOURCE = [_FROZEN, "size=2000", "recipe.epochs=12", "recipe.evaluations=3"]
_REPLAY = ["method=domain_embedding", "size=2000", "mu=0.35", "recipe.batch_size=400", "recipe.updates=600"]


class Trial:
    """The test set is TWITTIRÒ's, and then the training tweets that are left over, which narrow the intervals."""

    def __init__(self, options: Namespace) -> None:
        kept = options.keep / "transfer"
        kept.mkdir(parents=True, exist_ok=True)
        train, dev, test = (read(treebank_file("twittiro", split)) for split in SPLITS)
        self.official_size = len(test)  # the sentences of TWITTIRÒ's own test set, which come first
        given = train[:_TREES]
        left_over = without_copies(train[_TREES:], of=[*given, *dev, *test])
        splits = {"train": given, "dev": dev, "test": [*test, *left_over]}
        files = {split: write_trees(kept / f"{split}.conllu", trees) for split, trees in splits.items()}
        self.common = [
            *italian_pairing(options),
            "pairing.small_eval_cap=null",
            *(f"pairing.small.{split}={path}" for split, path in files.items()),
            *(f"pairing.small.name={_NAME}", "predict=all", "threads=1", f"out_dir={kept}"),
        ]

    def runs(self, *overrides: str, seeds: Sequence[int] = (10, 20, 30)) -> list[Run]:
        """Return the runs with these overrides at each seed, after training any that are not done."""
        return [run for seed in seeds for run in trained([*self.common, *overrides, f"seed={seed}"])]

    def row(self, name: str, runs: Sequence[Run], baseline: Sequence[Run] = ()) -> Row:
        """Return the scores of some runs, with their gain over a baseline."""

        def counts(side: Sequence[Run], column: str) -> np.ndarray:
            return np.array([run.sentences(_NAME, "test")[column] for run in side])

        words, cells = counts(runs, "words")[0], []
        for end in (self.official_size, len(words)):
            right = counts(runs, "labelled")[:, :end]
            cells.append(f"{100 * right.sum(1).mean() / words[:end].sum():.2f}")
            if baseline:
                cells[-1] += f", {difference([Block(words[:end], counts(baseline, 'labelled')[:, :end], right)])}"
        dev = fmean(run.record.scores[_NAME].dev.las for run in runs)
        return name, f"{dev:.2f}", *cells, len(runs), f"{fmean(r.record.cost.cpu_seconds for r in runs) / 60:.1f}"


def _mixing(trial: Trial) -> Iterator[Row]:
    for method, weight in (("domain_embedding", "mu=0.35"), ("mtl_shared", "w=0.9")):
        plain = trial.runs(*_SOURCE, f"method={method}")
        yield trial.row(f"`{method}`", plain)
        yield trial.row(f"With `{weight}`", trial.runs(*_SOURCE, f"method={method}", weight), plain)


def _warm(trial: Trial) -> Iterator[Row]:
    source, scored = trial.runs(*_SOURCE, "method=stl_large", "save_model=true", seeds=[10])
    yield trial.row("ISDT alone", [scored])
    start, cold = f"init={source.path}", trial.runs(*_SOURCE, "method=domain_embedding")
    yield trial.row("`init` from it, against `domain_embedding`", trial.runs(start, "method=stl_small"), cold)
    yield trial.row("The same, replaying ISDT", trial.runs(start, *_REPLAY, "recipe.evaluations=2"), cold)


def _alone(trial: Trial) -> Iterator[Row]:
    frozen = trial.runs("method=stl_small", _FROZEN, seeds=[10])
    yield trial.row("The tweets alone, `accurate`", frozen)
    tuned = "method=stl_small", "recipe=transformer", "embedding.model=FacebookAI/xlm-roberta-base"
    yield trial.row("With `recipe=transformer`", trial.runs(*tuned, seeds=[10]), frozen)


def run(options: Namespace, folder: Path) -> None:
    """Print the score of each way to learn from 300 tweets."""
    trial = Trial(options)
    parts: dict[str, Callable[[], Iterator[Row]]] = {
        "mixing": lambda: _mixing(trial),
        "warm": lambda: _warm(trial),
        "alone": lambda: _alone(trial),
    }
    print_rows(("Training", "Dev", "Test", "All unseen tweets", "Seeds", "Core-minutes"), chosen_rows(options, parts))
