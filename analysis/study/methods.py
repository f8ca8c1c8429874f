"""Every method on one pairing, against unweighted multi-task training."""

from collections.abc import Sequence

from treeshift.analysis.comparison import gain_over
from treeshift.analysis.grouping import SETTING, Group, groups_of
from treeshift.analysis.study.evidence import Row, find, trained_with
from treeshift.analysis.tidy import Cell
from treeshift.analysis.views.methods import contenders


def ranking(cells: Sequence[Cell]) -> list[Row]:
    trial = trained_with(cells, name="fast", epochs=10)
    settings = [group for group in groups_of(trial, SETTING) if group.shared["size"] == 500]
    return [row for setting in settings for row in _rows(setting)]


def _rows(setting: Group) -> list[Row]:
    baseline = find(setting.cells, role="small", approach="mtl_shared", w=None)
    return [
        {
            "Method, best on dev first": contender.name,
            "Dev": f"{contender.cell.las('dev'):.2f}",
            "Test": f"{contender.cell.las('test'):.2f}",
            "Against `mtl_shared`, on test": str(gain_over(baseline, contender.cell) or ""),
        }
        for contender in contenders(setting)
    ]
