"""Every method on ISDT at 2k with TWITTIRÒ, against unweighted multi-task training."""

from collections.abc import Sequence

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.records.grouping import SETTING, Group, groups_of
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.study.evidence import Row, find, trained_with
from treeshift.analysis.views.methods import contenders


def ranking(cells: Sequence[Cell]) -> list[Row]:
    groups = groups_of(trained_with(cells, name="fast", epochs=None), SETTING)
    settings = [group for group in groups if (group.name_of("small"), group.shared["size"]) == ("twittiro", 2000)]
    return [row for setting in settings for row in _rows(setting)]


def _rows(setting: Group) -> list[Row]:
    baseline = find(setting.cells, role="small", method="mtl_shared", w=None)
    return [
        {
            "Method, best on dev first": contender.name,
            "Dev": f"{contender.cell.las('dev'):.2f}",
            "Test": f"{contender.cell.las('test'):.2f}",
            "Against `mtl_shared`, on test": str(gain_over(baseline, contender.cell) or ""),
            "Runs": str(len(contender.cell.scores)),
        }
        for contender in contenders(setting)
    ]
