"""`treeshift compare`: one condition against another."""

import glob
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.filters import KEYS, matching
from treeshift.analysis.records.grouping import split_by
from treeshift.analysis.records.measures import LABELS, measured
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import are_enough, compare, compare_outputs, has_documents, unit_for
from treeshift.experiments.display import print_table
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.reading import read, read_gold
from treeshift.parser.sentence import document_numbers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """This is what `treeshift compare` was asked for. Its help explains each field."""

    first: str
    second: str
    within: Path | None
    gold: str | None
    extra_roots: str | None
    measure: str
    treebank: str | None
    split: str
    by: str | None


def _by_path(pattern: str, measure: str) -> list[Condition]:
    if Path(pattern).is_file():
        raise SettingsError(f"{pattern} is a file. To compare two parsers' outputs, add --gold GOLD.")
    paths = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern))  # noqa: PTH207
    return _conditions(measure, *map(Path, paths))


def _conditions(measure: str, *roots: Path) -> list[Condition]:
    found = find_runs(*roots)
    for path, fault in found.damaged.items():
        log.info("Damaged, so left out: %s: %s.", path.name, fault)
    return conditions_of(measured(found.runs, measure))


def _scored_on(side: dict[str, list[Condition]], split: str) -> str:
    sizes = {name: conditions[0].scores[0].on(split) for name, conditions in side.items()}
    return ", ".join(
        f"{name} ({size['sentences']:,} sentences, {size['words']:,} words)" for name, size in sizes.items()
    )


def _only(conditions: list[Condition], name: str) -> Condition:
    if len(conditions) > 1:
        differing = [key for key in KEYS if len({getattr(condition.factors, key) for condition in conditions}) > 1]
        raise SettingsError(
            f"The runs of {name} differ in {', '.join(differing)}, not only in seed or fold. "
            "Narrow them with a glob, or with --in DIR and filters such as 'method=mtl_shared w=0.9'."
        )
    return conditions[0]


Rows = dict[str, tuple[Difference, str]]  # by treebank, with the unit that was resampled
_NO_DOCUMENTS = "Note: no two %s sentences of %s share a `# newdoc`, so sentences are resampled."


def _of_outputs(asked: Comparison, gold_file: str) -> Rows:
    if asked.within or asked.treebank:
        raise SettingsError("--in and --treebank choose among runs, so they cannot go with --gold.")
    gold = read_gold(gold_file, extra_roots=asked.extra_roots)
    systems = [read(path, extra_roots=asked.extra_roots) for path in (asked.first, asked.second)]
    documents = document_numbers(gold)
    unit = asked.by or ("document" if are_enough(documents) else "sentence")
    if unit == "document" and len(set(documents)) == len(gold):
        log.info(_NO_DOCUMENTS, "gold", gold_file)
        unit = "sentence"
    return {Path(gold_file).name: (compare_outputs(gold, systems, asked.measure, unit=unit), unit)}


def _of_runs(asked: Comparison) -> Rows:
    names = asked.first, asked.second
    pool = _conditions(asked.measure, asked.within) if asked.within else None
    sides = []
    for name in names:
        conditions = _by_path(name, asked.measure) if pool is None else matching(pool, name)
        if not conditions:
            raise DataError(f"No finished run matches {name}.")
        sides.append(split_by(conditions, lambda condition: condition.factors.treebank))
    rows = {}
    for treebank in sorted(sides[0].keys() & sides[1].keys()):
        if asked.treebank in (None, treebank):
            first, second = (_only(side[treebank], name) for side, name in zip(sides, names))
            unit = asked.by or unit_for(first, asked.split)
            if unit == "document" and not has_documents(first, asked.split):
                if asked.by:
                    log.info(_NO_DOCUMENTS, asked.split, treebank)
                unit = "sentence"
            if found := compare(first.scores, second.scores, asked.split, unit=unit):
                rows[treebank] = found, unit
    if not rows:
        scored = [f"  {name}: {_scored_on(side, asked.split)}" for name, side in zip(names, sides)]
        heading = (
            f"These runs were not scored on the same {asked.treebank or 'treebank'}: the names differ, or some "
            f"dev or test sentences do, perhaps only in their annotation. Their {asked.split} sets are"
        )
        raise DataError("\n".join([heading, *scored]))
    return rows


def print_comparison(asked: Comparison, *, as_json: bool) -> None:
    """Print the difference on each treebank, as a table or as JSON."""
    differences = _of_outputs(asked, asked.gold) if asked.gold else _of_runs(asked)
    if as_json:
        entries = {
            name: {**asdict(found), "difference": found.difference, "unit": unit}
            for name, (found, unit) in differences.items()
        }
        print(json.dumps(entries, indent=1))
        return
    measure = LABELS[asked.measure] if asked.gold else f"{asked.split} {LABELS[asked.measure]}"
    rows = []
    for name, (found, unit) in differences.items():
        runs = "{} and {}".format(*found.runs)
        rows.append((name, found.first, found.second, str(found), f"{found.p:.2g}", f"{found.units:,} {unit}s", runs))
    print_table((measure, "A", "B", "B - A [95% interval]", "p", "resampled", "runs"), rows)
    if any(1 in found.runs for found, _ in differences.values()):
        caveat = "With one run on a side, the interval leaves out the luck of its training."
        print(caveat if asked.gold else f"{caveat} Add seeds.")
