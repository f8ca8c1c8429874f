"""Where training stands, and the best checkpoints so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from treeshift.parser import migrations

JOINT = "joint"  # the checkpoint that is best over all dev sets together


class Best(NamedTuple):
    """The best dev score so far, with the updates made and the sentences seen until then."""

    score: float
    updates: int
    sentences: int


@dataclass
class Progress:
    """Where training stands. `best` is by the name of a dev set, or JOINT."""

    updates: int = 0
    sentences: int = 0
    words: int = 0
    epoch: int = 0
    position: int = 0  # batches taken from the current epoch
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    finished: bool = False
    best: dict[str, Best] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)

    def state(self) -> dict[str, Any]:
        """Return the progress as plain data."""
        return vars(self) | {"best": {name: best._asdict() for name, best in self.best.items()}}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Progress":
        """Rebuild the progress from what `state` returned."""
        state = migrations.current_progress(state)
        state["best"] = {name: Best(**best) for name, best in state["best"].items()}
        return cls(**state)

    def observe(self, merits: Mapping[str, tuple[int, int]], unscored: Sequence[str] = ()) -> set[int]:
        """Record an evaluation, and return the updates whose checkpoints are now the best for any dev set.

        merits: by dev set, how many words are right and how many there are.
        unscored: the treebanks without a dev set, for which the latest checkpoint is always the best.
        """
        latest = Best(0.0, self.updates, self.sentences)
        for name in unscored:
            self.best[name] = latest
        counts = dict(merits)
        if merits:
            counts[JOINT] = sum(right for right, _ in merits.values()), sum(words for _, words in merits.values())
        else:
            self.best[JOINT] = latest
        for name, (right, words) in counts.items():
            score = 100 * right / words
            if name not in self.best or score > self.best[name].score:
                self.best[name] = latest._replace(score=score)
        return {best.updates for best in self.best.values()}
