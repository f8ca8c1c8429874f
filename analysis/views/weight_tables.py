"""Tables 3 and 4 of Dakota et al. 2021, and the one w and checkpoint that serve both treebanks."""

from collections.abc import Iterator, Sequence
from functools import partial

from treeshift.analysis.charts.artifacts import Mean, Options, Row, Table, Value, mark_best
from treeshift.analysis.charts.caveats import caveats
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import Group, comparable, groups_of
from treeshift.analysis.records.labels import section_label
from treeshift.analysis.stats.comparison import best_of, gain_over, strongest_baseline
from treeshift.analysis.views.items import Item, stem_of
from treeshift.analysis.views.trade_off import best_for_both, pairs_by_w, single_task

DATA = ("large", "extra", "small", "size", "small_size")
CHOICE_NOTE = "Each treebank is scored by its own best checkpoint and w, both chosen on dev. w is the source's weight."


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield the tables of each treebank's best scores, and of the best that one model gives both."""
    relevant = [each for each in conditions if (each.paper_method and each["mu"] is None) or each.is_baseline]
    for group in groups_of(relevant, ("folds", "subset", "setup", "embedding")):
        for method in sorted({each["method"] for each in group.conditions if each.multi_task and each.paper_method}):
            subject, settings = f"{group.title}, {method}", groups_of(group.conditions, DATA)
            for kind, make in (("best", _best), ("joint", _joint)):
                yield Item(
                    stem_of(kind, subject), group.conditions, partial(make, subject, settings, method, options), False
                )


def _place(setting: Group) -> Row:
    shared = setting.shared
    return {
        "pairing": " + ".join(filter(None, (section_label(shared, role) for role in ("large", "extra", "small")))),
        "size": Value("size", shared.get("size")),
        "small_size": Value("small_size", shared.get("small_size")) if "small_size" in setting.distinctive else None,
    }


def _best(subject: str, settings: list[Group], method: str, options: Options) -> Table | None:
    rows = [_place(setting) | row for setting in settings for row in best_rows(setting, method, ("dev", "test"))]
    shown = [value.condition for row in rows for value in row.values() if isinstance(value, Mean) and value.condition]
    notes = [CHOICE_NOTE, "Gains are on test. The strongest baseline is chosen on dev.", *caveats(shown)]
    return Table(f"Single-task, multi-task and weighted {options.label}", subject, notes, rows) if rows else None


def best_rows(setting: Group, method: str, splits: Sequence[str]) -> Iterator[Row]:
    """Yield each treebank's scores under the baselines, the method alone, and the method at its best w on dev."""
    for _, own in sorted(
        split_by(comparable(setting.conditions), lambda each: (each["role"], each["treebank"])).items()
    ):
        multi = [each for each in own if each.paper_method == method]
        weighted = [condition for condition in multi if condition["w"] is not None]
        chosen, plain = best_of(weighted) if weighted else None, next((c for c in multi if c["w"] is None), None)
        columns = {name: next((c for c in own if c.paper_method == name), None) for name in ("stl_small", "stl_large")}
        columns |= {method: plain, "with w": chosen}
        if not (best := chosen or plain) or sum(map(bool, columns.values())) < 2:
            continue
        strongest = strongest_baseline(best, own)
        for split in splits:
            row: Row = {"treebank": best["treebank"], "split": split if splits[1:] else None}
            row |= {name: condition and Mean.of(condition, split) for name, condition in columns.items()}
            mark_best(row.values())
            row["w"] = chosen and float(chosen["w"])
            if split == "test":
                row["gain from w"] = gain_over(plain, chosen)
                row["strongest baseline"], row["gain over it"] = (
                    strongest and strongest.approach,
                    gain_over(strongest, best),
                )
            yield row


def _joint(subject: str, settings: list[Group], method: str, options: Options) -> Table | None:
    rows, shown = [], []
    for setting in settings:
        if pairs := pairs_by_w([each for each in setting.conditions if each.paper_method == method]):
            w = best_for_both(pairs)
            for condition in pairs[w]:
                baseline = single_task(setting.conditions, condition["role"])
                baseline = baseline if baseline and baseline.test_sets == condition.test_sets else None
                scores = {split: condition.mean(split, joint=True) for split in ("dev", "test")}
                others = {
                    "test, own checkpoint": condition.mean("test"),
                    "test, trained alone": baseline and baseline.mean("test"),
                }
                rows.append(_place(setting) | {"treebank": condition["treebank"], "w": float(w)} | scores | others)
                shown.append(condition)
    note = f"The checkpoint has the best dev LAS over both treebanks' words; w has the best mean dev {options.label}."
    notes = [note, *caveats(shown)]
    return Table("One w and one checkpoint for both", subject, notes, rows, conditions=shown) if rows else None
