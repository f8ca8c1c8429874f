"""Every method on ISDT at 2k with TWITTIRÒ, against unweighted multi-task training."""

from collections.abc import Sequence

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import SETTING, Group, groups_of
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.study.evidence import Row, find, trained_with
from treeshift.analysis.views.methods import contenders


def ranking(conditions: Sequence[Condition]) -> list[Row]:
    """Return every method's score and gain, with ISDT at 2k."""
    tagged = [each for each in trained_with(conditions, name="fast", epochs=None) if each["embedding"] == "word_pos"]
    groups = groups_of(tagged, SETTING)
    wanted = {"large": "isdt", "small": "twittiro", "size": 2000}
    settings = [group for group in groups if wanted.items() <= dict(group.shared).items()]
    return [row for setting in settings for row in _rows(setting)]


def _rows(setting: Group) -> list[Row]:
    baseline = find(setting.conditions, role="small", method="mtl_shared", w=None)
    return [
        {
            "Method, best on dev first": contender.name,
            "Dev": f"{contender.condition.mean('dev'):.2f}",
            "Test": f"{contender.condition.mean('test'):.2f}",
            "Against `mtl_shared`, on test": str(gain_over(baseline, contender.condition) or ""),
            "Runs": str(len(contender.condition.scores)),
        }
        for contender in contenders(setting)
    ]
