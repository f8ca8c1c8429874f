"""Which conditions belong in one figure or table, and what must be said beside them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.record import Hardware

K = TypeVar("K")
T = TypeVar("T")
Pattern = tuple[Any, ...]

SYNTHETIC = "SYNTHETIC data from a toy grammar: draw no conclusions."
SCENE = ("large", "small", "extra", "folds", "subset", "setup")  # one pairing, under one set-up
SETTING = (*SCENE, "embedding", "size", "small_size")  # within which methods can be compared


@dataclass(frozen=True)
class Group:
    """A group has the conditions of one figure or table, and the factors that they share."""

    shared: dict[str, Any]
    conditions: list[Condition]
    distinctive: tuple[str, ...]  # the keys in which it differs from its sibling groups

    def where(self, **factors: Any) -> list[Condition]:
        """Return its conditions that have these factors."""
        return [c for c in self.conditions if all(getattr(c.factors, key) == value for key, value in factors.items())]

    def name_of(self, role: str) -> str | None:
        """Return the plain name of its "large" or its "small" treebank."""
        return next(filter(None, (getattr(condition.traits, role) for condition in self.conditions)), None)

    @property
    def title(self) -> str:
        """Return its treebanks, and the shared settings that are worth saying."""
        names = [self.shared.get(key) for key in ("large", "extra", "small")]
        details = [
            f"{key} {size_label(value)}" if key.endswith(("size", "subset")) else str(value)
            for key, value in self.shared.items()
            if value and key not in ("large", "extra", "small") and _worth_saying(key, value, self.distinctive)
        ]
        return ", ".join(filter(None, (" + ".join(filter(None, names)), *details)))


def _worth_saying(key: str, value: Any, distinctive: Sequence[str]) -> bool:
    return value != "full" and (key in distinctive or key not in ("small_size", "subset") or value == "random")


def split_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items in lists, by their key."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _join(left: Pattern, right: Pattern) -> Pattern | None:
    if any(a != b and a is not None and b is not None for a, b in zip(left, right)):
        return None
    return tuple(b if a is None else a for a, b in zip(left, right))


def groups_of(conditions: Iterable[Condition], keys: Sequence[str]) -> list[Group]:
    """Group by `keys`. A baseline that does not depend on a key joins every group that it fits."""
    members = split_by(conditions, lambda condition: tuple(getattr(condition.factors, key) for key in keys))
    open_ended = [pattern for pattern in members if None in pattern]
    widest = [pattern for pattern in members if None not in pattern]
    for pattern in sorted(open_ended, key=lambda pattern: pattern.count(None)):
        if any(_join(pattern, known) == known for known in widest):
            continue
        joins = {known: joined for known in widest if (joined := _join(pattern, known))}
        widest = [known for known in widest if known not in joins] + (list(joins.values()) or [pattern])
    widest = sorted(set(widest), key=lambda pattern: [size_order(value) for value in pattern])
    distinctive = tuple(key for n, key in enumerate(keys) if len({p[n] for p in widest} - {None}) > 1)
    groups = []
    for pattern in widest:
        fitting = [other for other in open_ended if other != pattern and _join(other, pattern) == pattern]
        found = [condition for each in (pattern, *fitting) for condition in members.get(each, ())]
        groups.append(Group(dict(zip(keys, pattern)), found, distinctive))
    return groups


def size_order(size: Any) -> tuple[int, float, str]:
    """Return a key that sorts numbers first, and "full" after them."""
    return (0, size, "") if isinstance(size, int | float) else (1, 0, str(size))


def size_label(size: Any) -> str:
    """Return a size as the papers write it, such as "4k"."""
    return f"{size // 1000}k" if isinstance(size, int) and size % 1000 == 0 else str(size)


def sizes_of(conditions: Iterable[Condition], key: str) -> list[Any]:
    """Return the values that a factor has in these conditions, in rising order."""
    return sorted({getattr(condition.factors, key) for condition in conditions} - {None}, key=size_order)


def caveats(conditions: Sequence[Condition]) -> list[str]:
    """Return what a reader must know about the data and the input behind these conditions."""
    notes: dict[str, None] = {}
    for condition in conditions:
        used = {condition.factors.treebank, *(dataset.name for dataset in condition.record.data.values())}
        for name, origin in condition.record.origins.items():
            if name in used or condition.factors.folds:
                if origin.synthetic:
                    notes[SYNTHETIC] = None
                if origin.labelled_by:
                    notes[f"The trees of {name} are model-labelled."] = None
                if origin.stand_in:
                    notes[f"{name} is a stand-in: {origin.stand_in}."] = None
        if condition.record.settings.init:
            notes["Runs with init started from a trained model, whose data is not counted here."] = None
    if any(score.target.seen_before for condition in conditions for score in condition.scores):
        notes["Dev and test sentences that a warm start or a teacher had trained on are not scored."] = None
    embeddings = {(condition.traits.embedding, condition.record.settings.embedding.tags) for condition in conditions}
    for column, found in split_by(sorted(embeddings, key=str), lambda pair: pair[1]).items():
        if column and len(found) == len(embeddings):
            notes[f"Gold {column.upper()} tags were input."] = None
        elif column:
            notes[f"Gold {column.upper()} tags were input to {' and '.join(name for name, _ in found)}."] = None
    if collapsed := sum(len(condition.collapsed()) for condition in conditions):
        notes[f"{collapsed} collapsed runs are included; notes.md names them."] = None
    return list(notes)


def timing_caveats(conditions: Iterable[Condition]) -> list[str]:
    """Return a note if the runs were timed on different machines, whose times then differ for that reason too."""

    def label(hardware: Hardware) -> str:
        if hardware.device != "cpu":
            return hardware.device
        name = " ".join(filter(None, (hardware.processor, hardware.instructions)))
        return name if hardware.threads == 1 else f"{name}, {hardware.threads} threads"

    kinds = sorted({label(score.record.hardware) for condition in conditions for score in condition.scores})
    return [f"Timed on different hardware, so compare minutes loosely: {'; '.join(kinds)}."] if kinds[1:] else []


def run_counts(conditions: Iterable[Condition]) -> str:
    """Return how many runs stand behind each point."""
    counts = {len(condition.scores) for condition in conditions}
    if max(counts) == 1:
        return "1 run per point"
    return f"{min(counts)}{f' to {max(counts)}' if len(counts) > 1 else ''} runs per point"


def gaps(axes: dict[str, Sequence[Any]], found: dict[Pattern, Condition]) -> Iterator[str]:
    """Yield the runs that the grid over `axes` lacks. What most of it has was intended, and the rest are trials."""
    seen = Counter((score.seed, score.fold) for condition in found.values() for score in condition.scores)
    repeats = {repeat for repeat, count in seen.items() if 2 * count > len(found)}
    rows, columns = (Counter(point[n] for point in found) for n in (0, 1))
    height, width = map(len, axes.values())
    for point in product(*axes.values()):
        place = ", ".join(f"{key}={value}" for key, value in zip(axes, point) if value is not None)
        if point not in found:
            if 2 * rows[point[0]] >= width and 2 * columns[point[1]] >= height:
                yield place
        elif absent := sorted(repeats - {(score.seed, score.fold) for score in found[point].scores}):
            listed = (f"seed {seed}" + ("" if fold is None else f" fold {fold}") for seed, fold in absent)
            yield f"{place}: {', '.join(listed)}"
