"""Our runs beside Dakota et al. 2021."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from treeshift.analysis.charts import published
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.labels import size_label
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, gains, judged, minutes, relative_size, trained_with

_NAMES = {"isdt": "ISDT", "twittiro": "TWITTIRÒ"}
NAMES = _NAMES | {"postwita": "PoSTWITA (stand-in)"}


@dataclass(frozen=True)
class PaperSetting:
    """One point of the paper's curves."""

    treebank: str
    size: int | str
    method: str = "mtl_shared"
    w: float | None = None
    embedding: str = "word_pos"
    large: str = "isdt"
    small: str = "twittiro"

    @property
    def alone(self) -> "PaperSetting":
        """Return the single-task baseline of this point."""
        return replace(self, method="stl_large" if self.treebank == self.large else "stl_small", w=None)

    def ours(self, conditions: Sequence[Condition]) -> Condition | None:
        """Return our runs at this point, if there are any."""
        data: dict[str, int | str] = {} if self.method == "stl_small" else {"large": self.large, "size": self.size}
        data |= {} if self.method == "stl_large" else {"small": self.small}
        own = {"treebank": self.treebank, "method": self.method, "w": self.w, "embedding": self.embedding}
        near = (condition for condition in conditions if condition["w"] == self.w)
        return find(trained_with(near, name="fast", epochs=None), **own, **data)

    def their_test(self) -> float:
        """Return the test LAS of the paper's Table 4."""
        method = self.method if self.w is None else "weighted"
        return published.scores()["test"][f"{self.treebank} {self.embedding} {method}"]

    def theirs(self) -> float:
        """Return the dev LAS of the paper's curves."""
        pair, scores = f"{self.large} {self.small}", published.scores()
        if self.w is not None:
            return scores["by_w"][f"{pair} {size_label(self.size)} {self.treebank}"][published.WEIGHTS.index(self.w)]
        curve = scores["by_size"][f"{pair} {self.embedding} {self.method} {self.treebank}"]
        return curve[published.SIZES.index(self.size)]


def _contrasts() -> Iterator[tuple[str, PaperSetting, PaperSetting]]:
    small = {size: PaperSetting("twittiro", size) for size in published.SIZES}
    large = {size: PaperSetting("isdt", size) for size in published.SIZES}
    yield "Tags help TWITTIRÒ, at 1k", replace(small[1000], embedding="word"), small[1000]
    yield "BERT features help it further", small[1000], replace(small[1000], embedding="word_pos_bert")
    for size in (1000, 4000, "full"):
        yield f"Multi-task training helps TWITTIRÒ, at {size_label(size)}", small[size].alone, small[size]
    for size in (4000, "full"):  # at 1k, the paper's two curves meet
        unshared = replace(small[size], method="mtl_unshared")
        yield f"Shared MLPs suit it better, at {size_label(size)}", unshared, small[size]
    yield "Multi-task training helps ISDT, at 1k", large[1000].alone, large[1000]
    for size in (8000, "full"):
        yield f"It hurts ISDT, at {size_label(size)}", large[size].alone, large[size]
    for name, side in (("ISDT", large), ("TWITTIRÒ", small)):
        yield f"w = 0.9 does worse than 0.5 for {name}, at 1k", replace(side[1000], w=0.5), replace(side[1000], w=0.9)
        yield f"w = 0.9 beats no weights for {name}, at full", side["full"], replace(side["full"], w=0.9)
    yield "w = 0.9 beats ISDT alone, at full", large["full"].alone, replace(large["full"], w=0.9)
    helped = PaperSetting("partut", "full", small="partut")
    yield "In one domain too, the small treebank gains: ParTUT, at full", helped.alone, helped
    for text, size in (("With ParTUT, ISDT gains, at 1k", 1000), ("With ParTUT, ISDT loses, at full", "full")):
        yield text, large[size].alone, replace(large[size], small="partut")
    for size in (1000, 4000, "full"):
        tweets = PaperSetting("postwita", size, small="postwita")
        yield f"Multi-task training helps {NAMES['postwita']}, at {size_label(size)}", tweets.alone, tweets
    for name, other in (
        (NAMES["postwita"], PaperSetting("postwita", "full", w=0.9, small="postwita")),
        ("tweeDe", PaperSetting("tweede", "full", w=0.9, large="gsd", small="tweede")),
    ):
        yield f"w = 0.9 beats {name} alone, at full", other.alone, other


def claims(conditions: Sequence[Condition]) -> list[Row]:
    """Return a row for each of the paper's claims, with our verdict."""
    rows = []
    for text, first, second in _contrasts():
        theirs, (dev, test) = (
            second.theirs() - first.theirs(),
            gains([first.ours(conditions)], [second.ours(conditions)]),
        )
        rows.append(judged(text, dev, test, theirs) | {"Size, on dev": relative_size(dev, theirs) if dev else ""})
    return rows


def _beside(condition: Condition | None, split: str, theirs: float) -> str:
    return f"{condition.mean(split):.2f} ({theirs:.2f})" if condition else NOT_RUN


def table4(conditions: Sequence[Condition]) -> list[Row]:
    """Return test LAS at full size. The paper chose a w for each treebank, and ours lies between the two."""

    def text(side: PaperSetting) -> str:
        return _beside(side.ours(conditions), "test", side.their_test())

    both = [PaperSetting(treebank, "full") for treebank in _NAMES]
    return [
        {"Training": name} | {_NAMES[side.treebank]: text(side) for side in sides}
        for name, sides in (
            ("Single-task", [side.alone for side in both]),
            ("Multi-task", both),
            ("Multi-task, w = 0.9", [replace(side, w=0.9) for side in both]),
        )
    ]


def scores(conditions: Sequence[Condition]) -> list[Row]:
    """Return dev LAS, with the published score in parentheses."""

    def row(name: str, *sides: PaperSetting) -> Iterator[Row]:
        found = [(side, condition) for side in sides if (condition := side.ours(conditions))]
        if found:
            texts = {_NAMES[side.treebank]: _beside(condition, "dev", side.theirs()) for side, condition in found}
            costs = {"Seeds": str(len(found[0][1].scores)), "Core-minutes": minutes(found[0][1])}
            yield {"Training data": name} | dict.fromkeys(_NAMES.values(), "") | texts | costs

    rows: list[Row] = []
    for embedding in ("word", "word_pos", "word_pos_bert"):
        name = "TWITTIRÒ" if embedding == "word_pos" else f"TWITTIRÒ, `{embedding}`"
        rows += row(name, PaperSetting("twittiro", 1000, embedding=embedding).alone)
    for size in published.SIZES:
        name = f"ISDT {size_label(size)}"
        both = PaperSetting("isdt", size), PaperSetting("twittiro", size)
        rows += row(name, both[0].alone)
        rows += row(f"{name} + TWITTIRÒ", *both)
        for w in (0.1, 0.9) if size in (4000, "full") else ():
            rows += row(f"{name} + TWITTIRÒ, w = {w}", *(replace(side, w=w) for side in both))
    return rows
