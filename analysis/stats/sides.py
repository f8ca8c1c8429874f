"""One condition against another, on each treebank that both were scored on."""

import logging
from typing import NamedTuple

from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.filters import varying
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import compare, has_documents, unit_for
from treeshift.parser.errors import DataError, SettingsError

log = logging.getLogger(__name__)

NO_DOCUMENTS = "Note: no two %s sentences of %s share a `# newdoc`, so sentences are resampled."
Differences = dict[str, tuple[Difference, str]]  # by treebank, with the unit that was resampled


class Side(NamedTuple):
    """One side of `treeshift compare`: the conditions that a filter or a path selects."""

    name: str
    conditions: list[Condition]

    def by_treebank(self) -> dict[str, list[Condition]]:
        """Return the conditions by the treebank that they were scored on."""
        return split_by(self.conditions, lambda condition: condition["treebank"])

    def single(self, treebank: str) -> Condition:
        """Return the side's condition on a treebank, or raise if it has several."""
        first, *others = own = self.by_treebank()[treebank]
        if others:
            raise SettingsError(
                f"The runs of {self.name} differ in {', '.join(varying([each.key for each in own]))}, not only in seed "
                "or fold. Narrow them with a glob, or with --in DIR and filters such as 'method=mtl_shared w=0.9'."
            )
        return first

    def scored_on(self, split: str) -> str:
        """Return the side's treebanks with their sizes, for a message."""
        sizes = {name: conditions[0].scores[0].on(split) for name, conditions in self.by_treebank().items()}
        return ", ".join(
            f"{name} ({each['sentences']:,} sentences, {each['words']:,} words)" for name, each in sizes.items()
        )


def compare_sides(first: Side, second: Side, *, split: str, treebank: str | None, unit: str | None) -> Differences:
    """Return the second side minus the first. `unit` is "sentence" or "document", or None to choose by the data."""
    differences = {}
    for name in sorted(first.by_treebank().keys() & second.by_treebank().keys()):
        if treebank in (None, name):
            before, after = first.single(name), second.single(name)
            resampled = unit or unit_for(before, split)
            if resampled == "document" and not has_documents(before, split):
                if unit:
                    log.info(NO_DOCUMENTS, split, name)
                resampled = "sentence"
            if found := compare(before.scores, after.scores, split, unit=resampled):
                differences[name] = found, resampled
    if not differences:
        heading = (
            f"These runs were not scored on the same {treebank or 'treebank'}: the names differ, or some "
            f"dev or test sentences do, perhaps only in their annotation. Their {split} sets are"
        )
        raise DataError("\n".join([heading, *(f"  {side.name}: {side.scored_on(split)}" for side in (first, second))]))
    return differences
