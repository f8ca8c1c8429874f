"""Tables 3 and 4 of Dakota et al. 2021, and the one w and checkpoint that serve both treebanks."""

from collections.abc import Iterator, Sequence
from typing import Any

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.records.grouping import Group, caveats, groups_of, size_label
from treeshift.analysis.stats.comparison import best_of, gain_over
from treeshift.analysis.views.artifacts import Mean, Options, Table
from treeshift.analysis.views.weights import best_for_both, pairs_by_w, single_task


def build(cells: Sequence[Cell], options: Options) -> Iterator[Table]:
    """Yield the tables of each treebank's best scores, and of the best that one model gives both."""
    relevant = [cell for cell in cells if cell.paper_method]
    for group in groups_of(relevant, ("folds", "subset", "setup", "embedding")):
        settings = groups_of(group.cells, ("large", "extra", "small", "size", "small_size"))
        for method in sorted({cell.traits.method for cell in group.cells if cell.multi_task}) or [""]:
            subject = ", ".join(filter(None, (group.title, method)))
            notes = [
                "Each treebank is scored by its own best checkpoint and its own w, both chosen on dev, so dev "
                "scores are optimistic and only test scores are compared. w is the large treebank's weight.",
                *caveats(group.cells),
            ]
            rows = [row for setting in settings for row in _own_best(setting, method)]
            yield Table("best", subject, f"Single-task, multi-task and weighted {options.label}", notes, rows)
            if rows := [row for setting in settings for row in _joint_best(setting, method)]:
                note = "The checkpoint has the best dev LAS over both treebanks' words; "
                note += f"w has the best mean dev {options.label}."
                yield Table("joint", subject, "One w and one checkpoint for both", [note, *caveats(group.cells)], rows)


def _place(setting: Group) -> dict[str, Any]:
    shared = setting.shared
    return {
        "pairing": " + ".join(filter(None, (shared[key] for key in ("large", "extra", "small")))),
        "size": shared["size"] and size_label(shared["size"]),
        "small size": size_label(shared["small_size"]) if "small_size" in setting.distinctive else None,
    }


def _own_best(setting: Group, method: str) -> Iterator[dict[str, Any]]:
    for role in sorted({cell.factors.role for cell in setting.cells}):
        own = setting.where(role=role)
        multi = [cell for cell in own if cell.traits.method == method]
        weighted = [cell for cell in multi if cell.factors.w is not None]
        columns = {
            "source only": next((cell for cell in own if cell.traits.method == "stl_large" and role == "small"), None),
            "STL": single_task(own, role),
            "MTL": next((cell for cell in multi if cell.factors.w is None), None),
            "weighted": best_of(weighted) if weighted else None,
        }
        counts = [len(cell.scores) for cell in columns.values() if cell]
        for split in ("dev", "test") if counts else ():
            row = {**_place(setting), "treebank": own[0].factors.treebank, "split": split}
            row |= {name: cell and Mean.of(cell, split) for name, cell in columns.items()}
            row["w"] = columns["weighted"] and float(columns["weighted"].factors.w or 0)
            for second, first in (("MTL", "STL"), ("weighted", "STL"), ("weighted", "MTL")):
                row[f"{second} - {first}"] = gain_over(columns[first], columns[second]) if split == "test" else None
            yield row | {"runs": "-".join(map(str, sorted({min(counts), max(counts)})))}
        if counts and own[0].label == "LAS":
            row = {**_place(setting), "treebank": own[0].factors.treebank, "split": "test, UAS"}
            yield row | {name: cell and cell.uas("test") for name, cell in columns.items()}


def _joint_best(setting: Group, method: str) -> Iterator[dict[str, Any]]:
    if pairs := pairs_by_w([cell for cell in setting.cells if cell.traits.method == method]):
        w = best_for_both(pairs)
        for cell in pairs[w]:
            baseline = single_task(setting.cells, cell.factors.role)
            yield {
                **_place(setting),
                "w": float(w),
                "treebank": cell.factors.treebank,
                **{split: cell.las(split, joint=True) for split in ("dev", "test")},
                "test, own checkpoint": cell.las("test"),
                "test, STL": baseline and baseline.las("test"),
                "runs": len(cell.scores),
            }
