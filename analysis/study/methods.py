"""Every method on one pairing, against unweighted multi-task training."""

from collections.abc import Sequence

from treeshift.analysis.comparison import gain_over
from treeshift.analysis.grouping import SETTING, groups_of
from treeshift.analysis.study.evidence import Row, find
from treeshift.analysis.tidy import Cell
from treeshift.analysis.views.methods import contenders


def ranking(cells: Sequence[Cell]) -> list[Row]:
    """In the setting where the most methods have run."""
    setting = max(groups_of(cells, SETTING), key=lambda group: len({cell.factors.approach for cell in group.cells}))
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
