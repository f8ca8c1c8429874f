"""The loss weights and the sampling weights that move during training."""

from collections.abc import Iterator, Sequence

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import SETTING, groups_of
from treeshift.analysis.views.items import Item, item_of, stem_of

_MOVING = {  # for each column of the history, the component that moves it, and its options that do not
    "weight": ("loss_weight", (None, "fixed", "proportional")),
    "in_domain_share": ("sampling_weight", (None, "paper", "rounds")),
}


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield figures of the loss weights and of the in-domain share over training, wherever those change."""
    for measure, (component, steady) in _MOVING.items():
        moving = [each for each in conditions if each[component] not in steady]
        moving = [each for each in moving if measure == "weight" or each["role"] == "small"]
        for setting in groups_of(moving, SETTING):
            spec = PlotSpec(x="updates", measure=measure, panel=[component], hue=["treebank"])
            stem = stem_of("moving", f"{measure}, {setting.title}")
            yield item_of(stem, setting.conditions, spec, options, setting.title)
