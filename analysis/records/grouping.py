"""Which conditions belong in one figure, panel or line, and on which test sentences they can be compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from treeshift.analysis.records.columns import DATA_OPTIONS, SETUP, Values, section_of
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.labels import section_label, setup_label, size_label

SCENE = ("large", "small", "extra", "folds", "subset", "setup")  # one pairing, under one set-up
SETTING = (*SCENE, "embedding", "size", "small_size")  # within which methods can be compared


@dataclass(frozen=True)
class Group:
    """The conditions of one figure or table, and the identifying values that they share."""

    shared: Values
    conditions: list[Condition]
    distinctive: tuple[str, ...] = ()  # the columns in which it differs from its sibling groups

    def where(self, **columns: Any) -> list[Condition]:
        """Return the group's conditions that have these values."""
        return [each for each in self.conditions if all(each[key] == value for key, value in columns.items())]

    @property
    def title(self) -> str:
        """Return a title with the group's treebanks and its notable shared settings."""
        shared = self.shared
        words = [" + ".join(filter(None, (section_label(shared, role) for role in ("large", "extra", "small"))))]
        words += [f"{section_label(shared, 'folds')} folds"] if shared.get("folds") else []
        words += ["subset random"] if shared.get("subset") == "random" else []
        words += [setup_label(shared)] if "recipe" in shared else []
        words.append(section_label(shared, "embedding") or "")
        for key in ("size", "small_size"):
            if shared.get(key) not in (None, "full") and (key == "size" or key in self.distinctive):
                words.append(f"{key} {size_label(shared[key])}")
        return ", ".join(filter(None, words))


def key_columns(conditions: Iterable[Condition], sections: Sequence[str]) -> list[str]:
    """Return the identifying columns in these config sections.

    `recipe` covers `recipe.lr`, and `setup` all of SETUP.
    """
    wanted = {*sections, *((*SETUP, *DATA_OPTIONS) if "setup" in sections else ())}
    found = {column for condition in conditions for column in condition.key}
    return sorted(column for column in found if column in wanted or section_of(column) in wanted)


def groups_of(conditions: Iterable[Condition], sections: Sequence[str]) -> list[Group]:
    """Group conditions by the columns in these config sections.

    A baseline that lacks one of the columns joins every group that it otherwise matches.
    """
    conditions = list(conditions)
    columns = key_columns(conditions, sections)
    members = split_by(conditions, lambda each: tuple((c, each.key[c]) for c in columns if c in each.key))
    widest: list[Values] = []
    for pattern in map(dict, sorted(members, key=len, reverse=True)):
        fitting = [known for known in widest if all(known.get(c, value) == value for c, value in pattern.items())]
        if not fitting:
            widest.append(pattern)
        elif not any(pattern.keys() <= known.keys() for known in fitting):
            for known in fitting:
                known.update(pattern)

    def fits(condition: Condition, pattern: Values) -> bool:
        return all(c in pattern and condition.accepts(c, pattern[c]) for c in columns if c in condition.key)

    widest.sort(key=lambda pattern: [value_order(pattern.get(column)) for column in columns])
    found = _maximal([(pattern, [each for each in conditions if fits(each, pattern)]) for pattern in widest])
    distinctive = tuple(column for column in columns if len({p[column] for p, _ in found if column in p}) > 1)
    return [Group(pattern, own, distinctive) for pattern, own in found]


def partition(conditions: Sequence[Condition], columns: Sequence[str]) -> list[Group]:
    """Group by exactly these identifying columns. To lack one counts as a value of its own."""
    members = split_by(conditions, lambda condition: tuple(map(condition.key.get, columns)))
    found = []
    for values, own in sorted(members.items(), key=lambda entry: list(map(value_order, entry[0]))):
        if any(column.startswith("recipe.") for column in columns):  # a sized value may belong to two groups
            own = [c for others in members.values() for c in others if all(map(c.accepts, columns, values))]
        found.append((dict(zip(columns, values)), own))
    return [Group(*entry) for entry in _maximal(found)]


def _maximal(groups: list[tuple[Values, list[Condition]]]) -> list[tuple[Values, list[Condition]]]:
    """Leave out each group whose conditions are all in one other group."""
    sets = [set(own) for _, own in groups]
    if sum(map(len, sets)) == len(set().union(*sets)):
        return groups
    return [group for n, group in enumerate(groups) if sets[n] not in sets[:n] and not any(map(sets[n].__lt__, sets))]


def on_shared_test_sets(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """Partition one treebank's conditions into comparable sets, each reduced to the folds that all its members have."""
    sets, left = [], list(conditions)
    while left:
        counts = Counter(digest for condition in left for digest in condition.test_sets)
        commonest = max(sorted(counts), key=counts.__getitem__)
        holders = [condition for condition in left if commonest in condition.test_sets]
        shared = frozenset.intersection(*(condition.test_sets for condition in holders))
        sets.append([each.only(score for score in each.scores if score.test_set in shared) for each in holders])
        left = [condition for condition in left if commonest not in condition.test_sets]
    return sets


def comparable(conditions: Sequence[Condition]) -> list[Condition]:
    """Return for each treebank the largest set of its conditions that can be compared, in the order given."""
    by_treebank = split_by(conditions, lambda condition: condition["treebank"]).values()
    narrowed = {id(each.key): each for own in by_treebank for each in on_shared_test_sets(own)[0]}
    return [narrowed[id(each.key)] for each in conditions if id(each.key) in narrowed]


def value_order(value: Any) -> tuple[int, float, str]:
    """Return a key that sorts None first, then numbers, and then words such as "full"."""
    if value is None:
        return -1, 0, ""
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))


def values_of(conditions: Iterable[Condition], column: str) -> list[Any]:
    """Return the values that a column has in these conditions, in rising order."""
    return sorted({condition[column] for condition in conditions} - {None}, key=value_order)


def gaps(cells: Mapping[tuple[str, str], Condition]) -> Iterator[str]:
    """Yield descriptions of the runs that a grid lacks. `cells` is keyed by (row label, column label).

    A cell or a seed counts as intended if most of the grid has it; the rest are taken for single trials. Every
    missing fold is named, since the others are then compared without it.
    """
    seeds = Counter(seed for condition in cells.values() for seed in {score.seed for score in condition.scores})
    usual_seeds = {seed for seed, count in seeds.items() if 2 * count > len(cells)}
    folds = {
        treebank: {score.fold for condition in own for score in condition.scores}
        for treebank, own in split_by(cells.values(), lambda condition: condition["treebank"]).items()
    }
    rows, columns = (Counter(cell[n] for cell in cells) for n in (0, 1))
    lacking = defaultdict(list)
    for row, column in product(rows, columns):
        if (condition := cells.get((row, column))) is None:
            if 2 * rows[row] >= len(columns) and 2 * columns[column] >= len(rows):
                lacking[row, ""].append(column)
            continue
        done = {(score.seed, score.fold) for score in condition.scores}
        wanted = product(usual_seeds or {seed for seed, _ in done}, folds[condition["treebank"]])
        if absent := sorted(set(wanted) - done, key=lambda repeat: list(map(value_order, repeat))):
            listed = (f"seed {seed}" + ("" if fold is None else f" fold {fold}") for seed, fold in absent)
            lacking[row, f": {', '.join(listed)}"].append(column)
    for (row, repeats), own in lacking.items():
        yield ", ".join(filter(None, (row, " and ".join(own)))) + repeats
