"""Tables 3 and 4 of Dakota et al. 2021, and the one w and checkpoint that serve both treebanks."""

from collections.abc import Iterator, Sequence
from typing import Any

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import Group, caveats, groups_of, size_label
from treeshift.analysis.stats.comparison import best_of, gain_over
from treeshift.analysis.views.artifacts import Mean, Options, Table
from treeshift.analysis.views.weights import best_for_both, pairs_by_w, single_task


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Table]:
    """Yield the tables of each treebank's best scores, and of the best that one model gives both."""
    relevant = [condition for condition in conditions if condition.paper_method]
    for group in groups_of(relevant, ("folds", "subset", "setup", "embedding")):
        settings = groups_of(group.conditions, ("large", "extra", "small", "size", "small_size"))
        for method in sorted({condition.traits.method for condition in group.conditions if condition.multi_task}) or [
            ""
        ]:
            subject = ", ".join(filter(None, (group.title, method)))
            notes = [
                "Each treebank is scored by its own best checkpoint and its own w, both chosen on dev, so dev "
                "scores are optimistic and only test scores are compared. w is the large treebank's weight.",
                *caveats(group.conditions),
            ]
            rows = [row for setting in settings for row in _own_best(setting, method)]
            yield Table("best", subject, f"Single-task, multi-task and weighted {options.label}", notes, rows)
            if rows := [row for setting in settings for row in _joint_best(setting, method)]:
                note = "The checkpoint has the best dev LAS over both treebanks' words; "
                note += f"w has the best mean dev {options.label}."
                yield Table(
                    "joint", subject, "One w and one checkpoint for both", [note, *caveats(group.conditions)], rows
                )


def _place(setting: Group) -> dict[str, Any]:
    shared = setting.shared
    return {
        "pairing": " + ".join(filter(None, (shared[key] for key in ("large", "extra", "small")))),
        "size": shared["size"] and size_label(shared["size"]),
        "small size": size_label(shared["small_size"]) if "small_size" in setting.distinctive else None,
    }


def _own_best(setting: Group, method: str) -> Iterator[dict[str, Any]]:
    for role in sorted({condition.factors.role for condition in setting.conditions}):
        own = setting.where(role=role)
        multi = [condition for condition in own if condition.traits.method == method]
        weighted = [condition for condition in multi if condition.factors.w is not None]
        columns = {
            "source only": next(
                (condition for condition in own if condition.traits.method == "stl_large" and role == "small"), None
            ),
            "STL": single_task(own, role),
            "MTL": next((condition for condition in multi if condition.factors.w is None), None),
            "weighted": best_of(weighted) if weighted else None,
        }
        counts = [len(condition.scores) for condition in columns.values() if condition]
        for split in ("dev", "test") if counts else ():
            row = {**_place(setting), "treebank": own[0].factors.treebank, "split": split}
            row |= {name: condition and Mean.of(condition, split) for name, condition in columns.items()}
            row["w"] = columns["weighted"] and float(columns["weighted"].factors.w or 0)
            for second, first in (("MTL", "STL"), ("weighted", "STL"), ("weighted", "MTL")):
                row[f"{second} - {first}"] = gain_over(columns[first], columns[second]) if split == "test" else None
            yield row | {"runs": "-".join(map(str, sorted({min(counts), max(counts)})))}
        if counts and own[0].label == "LAS":
            row = {**_place(setting), "treebank": own[0].factors.treebank, "split": "test, UAS"}
            yield row | {name: condition and condition.uas("test") for name, condition in columns.items()}


def _joint_best(setting: Group, method: str) -> Iterator[dict[str, Any]]:
    if pairs := pairs_by_w([condition for condition in setting.conditions if condition.traits.method == method]):
        w = best_for_both(pairs)
        for condition in pairs[w]:
            baseline = single_task(setting.conditions, condition.factors.role)
            yield {
                **_place(setting),
                "w": float(w),
                "treebank": condition.factors.treebank,
                **{split: condition.las(split, joint=True) for split in ("dev", "test")},
                "test, own checkpoint": condition.las("test"),
                "test, STL": baseline and baseline.las("test"),
                "runs": len(condition.scores),
            }
