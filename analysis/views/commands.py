"""The command that trains a condition's model."""

from typing import Protocol

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.runs import Run


class Commands(Protocol):
    """A function that gives the command that repeats a run.

    The experiment layer supplies it, since it knows the configs.
    """

    def __call__(self, run: Run, *changes: str) -> str:
        """Return the run's command, with the overrides in `changes` replacing those of the same keys."""


def training_command(condition: Condition, commands: Commands) -> str:
    """Return the command for a condition's first run. Of a cross-validated treebank, it trains on all the folds."""
    score = min(condition.scores, key=lambda score: (score.seed, score.fold or 0))
    changes = [] if score.target.fold is None else ["fold=all"]
    if changes and score.record.recipe.get("patience"):  # there will be no dev score to stop by
        changes.append(f"max_updates={score.target.updates_to_best}")
    return commands(score.run, *changes, "save_model=true")
