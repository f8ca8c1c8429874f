"""`treeshift compare`: one condition against another."""

import glob
import json
import logging
from argparse import Namespace
from dataclasses import asdict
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


def _of_outputs(options: Namespace) -> Rows:
    if options.within or options.treebank:
        raise SettingsError("--in and --treebank choose among runs, so they cannot go with --gold.")
    gold = read_gold(options.gold, extra_roots=options.extra_roots)
    systems = [read(path, extra_roots=options.extra_roots) for path in (options.first, options.second)]
    documents = document_numbers(gold)
    unit = options.by or ("document" if are_enough(documents) else "sentence")
    if unit == "document" and len(set(documents)) == len(gold):
        log.info(_NO_DOCUMENTS, "gold", options.gold)
        unit = "sentence"
    return {Path(options.gold).name: (compare_outputs(gold, systems, options.measure, unit=unit), unit)}


def _of_runs(options: Namespace) -> Rows:
    names = options.first, options.second
    pool = _conditions(options.measure, options.within) if options.within else None
    sides = []
    for name in names:
        conditions = _by_path(name, options.measure) if pool is None else matching(pool, name)
        if not conditions:
            raise DataError(f"No finished run matches {name}.")
        sides.append(split_by(conditions, lambda condition: condition.factors.treebank))
    rows = {}
    for treebank in sorted(sides[0].keys() & sides[1].keys()):
        if options.treebank in (None, treebank):
            first, second = (_only(side[treebank], name) for side, name in zip(sides, names))
            unit = options.by or unit_for(first, options.split)
            if unit == "document" and not has_documents(first, options.split):
                if options.by:
                    log.info(_NO_DOCUMENTS, options.split, treebank)
                unit = "sentence"
            if found := compare(first.scores, second.scores, options.split, unit=unit):
                rows[treebank] = found, unit
    if not rows:
        scored = [f"  {name}: {_scored_on(side, options.split)}" for name, side in zip(names, sides)]
        heading = (
            f"These runs were not scored on the same {options.treebank or 'treebank'}: the names differ, or some "
            f"dev or test sentences do, perhaps only in their annotation. Their {options.split} sets are"
        )
        raise DataError("\n".join([heading, *scored]))
    return rows


def run(options: Namespace) -> None:
    """Print the difference on each treebank, as a table or as JSON."""
    differences = _of_outputs(options) if options.gold else _of_runs(options)
    if options.json:
        entries = {
            name: {**asdict(found), "difference": found.difference, "unit": unit}
            for name, (found, unit) in differences.items()
        }
        print(json.dumps(entries, indent=1))
        return
    measure = LABELS[options.measure] if options.gold else f"{options.split} {LABELS[options.measure]}"
    rows = []
    for name, (found, unit) in differences.items():
        runs = "{} and {}".format(*found.runs)
        rows.append((name, found.first, found.second, str(found), f"{found.p:.2g}", f"{found.units:,} {unit}s", runs))
    print_table((measure, "A", "B", "B - A [95% interval]", "p", "resampled", "runs"), rows)
    if any(1 in found.runs for found, _ in differences.values()):
        caveat = "With one run on a side, the interval leaves out the luck of its training."
        print(caveat if options.gold else f"{caveat} Add seeds.")
