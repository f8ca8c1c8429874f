"""Where training stands, and the best checkpoints so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

JOINT = "joint"  # the checkpoint that is best over all dev sets together


class Best(NamedTuple):
    score: float
    updates: int
    sentences: int


@dataclass
class Progress:
    """`best` is by the name of a dev set, or JOINT."""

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
        return vars(self) | {"best": {name: best._asdict() for name, best in self.best.items()}}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Progress":
        # By position, since older states call the score "las".
        state["best"] = {name: Best(*best.values()) for name, best in state["best"].items()}
        return cls(**state)

    def observe(self, merits: Mapping[str, tuple[int, int]], unscored: Sequence[str] = ()) -> set[int]:
        """Take in what each dev set has right, and of how much. Returns the updates that are now best for any."""
        joint = {JOINT: tuple(map(sum, zip(*merits.values())))} if merits else {}
        for name in [*unscored, *[JOINT] * (not merits)]:
            self.best[name] = Best(0.0, self.updates, self.sentences)
        for name, (part, whole) in {**merits, **joint}.items():
            if name not in self.best or 100 * part / whole > self.best[name].score:
                self.best[name] = Best(100 * part / whole, self.updates, self.sentences)
        return {best.updates for best in self.best.values()}
