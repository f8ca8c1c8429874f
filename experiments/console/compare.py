"""`treeshift compare`: one condition against another."""

import glob
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.filters import require_matching
from treeshift.analysis.records.measures import label_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.comparison import are_enough, compare_outputs
from treeshift.analysis.stats.sides import NO_DOCUMENTS, Differences, Side, compare_sides
from treeshift.experiments.display import print_table
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.reading import read, read_gold
from treeshift.parser.sentence import document_numbers

log = logging.getLogger(__name__)

_OF_OUTPUTS = ("las", "uas", "upos", "xpos", "feats", "lemmas")


@dataclass(frozen=True)
class Comparison:
    """What `treeshift compare` was asked for. Its help explains each field."""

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
    return conditions_of(found.runs, measure)


def _of_outputs(asked: Comparison, gold_file: str) -> Differences:
    if asked.within or asked.treebank:
        raise SettingsError("--in and --treebank choose among runs, so they cannot go with --gold.")
    if asked.measure not in _OF_OUTPUTS:
        raise SettingsError(f"With --gold, --measure must be one of {', '.join(_OF_OUTPUTS)}; got {asked.measure}.")
    gold = read_gold(gold_file, extra_roots=asked.extra_roots)
    systems = [read(path, extra_roots=asked.extra_roots) for path in (asked.first, asked.second)]
    documents = document_numbers(gold)
    unit = asked.by or ("document" if are_enough(documents) else "sentence")
    if unit == "document" and len(set(documents)) == len(gold):
        log.info(NO_DOCUMENTS, "gold", gold_file)
        unit = "sentence"
    return {Path(gold_file).name: (compare_outputs(gold, systems, asked.measure, unit=unit), unit)}


def _of_runs(asked: Comparison) -> Differences:
    pool = _conditions(asked.measure, asked.within) if asked.within else None
    sides = []
    for name in (asked.first, asked.second):
        if not (conditions := _by_path(name, asked.measure) if pool is None else require_matching(pool, name)):
            raise DataError(f"No finished run matches {name}.")
        sides.append(Side(name, conditions))
    return compare_sides(*sides, split=asked.split, treebank=asked.treebank, unit=asked.by)


def print_comparison(asked: Comparison, *, as_json: bool) -> None:
    """Print the difference on each treebank, as a table or as JSON."""
    differences = _of_outputs(asked, asked.gold) if asked.gold else _of_runs(asked)
    if as_json:
        entries = {
            name: {**asdict(found), "difference": found.difference, "unit": unit}
            for name, (found, unit) in differences.items()
        }
        print(msgspec.json.format(msgspec.json.encode(entries), indent=1).decode())  # NaN becomes null
        return
    measure = label_of(asked.measure) if asked.gold else f"{asked.split} {label_of(asked.measure)}"
    rows = []
    for name, (found, unit) in differences.items():
        runs = "{} and {}".format(*found.runs)
        rows.append((name, found.first, found.second, str(found), f"{found.p:.2g}", f"{found.units:,} {unit}s", runs))
    print_table((measure, "A", "B", "B - A [95% interval]", "p", "resampled", "runs"), rows)
    if any(1 in found.runs for found, _ in differences.values()):
        caveat = "With one run on a side, the interval leaves out the variance between seeds."
        print(caveat if asked.gold else f"{caveat} Add seeds.")
