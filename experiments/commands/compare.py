"""`treeshift compare`: one condition or parser against another."""

import glob
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from treeshift.experiments.commands.options import (
    AsJson,
    ExtraRoots,
    Measure,
)
from treeshift.experiments.display import print_table
from treeshift.parser.errors import DataError, SettingsError

if TYPE_CHECKING:
    from treeshift.analysis.records.conditions import Condition
    from treeshift.analysis.stats.sides import Differences

log = logging.getLogger(__name__)

_OF_OUTPUTS = ("las", "uas", "upos", "xpos", "feats", "lemmas")


def compare(
    first: Annotated[
        str, Argument(metavar="A", help="A run, or a folder or quoted glob of runs. With --in, a filter such as w=0.5.")
    ],
    second: Annotated[str, Argument(metavar="B", help="The other side, given in the same way.")],
    within: Annotated[
        Path | None, Option("--in", metavar="DIR", help="Let the filters choose from the runs in this folder.")
    ] = None,
    gold: Annotated[
        str | None,
        Option(metavar="FILE", help="Compare two parsers' CoNLL-U files, A and B, against these gold trees."),
    ] = None,
    extra_roots: ExtraRoots = None,
    measure: Measure = "las",
    treebank: Annotated[str | None, Option(metavar="NAME", help="Compare on this treebank only.")] = None,
    split: Annotated[Literal["dev", "test"], Option(help="Compare on this split.")] = "test",
    by: Annotated[
        Literal["sentence", "document"] | None,
        Option(help="Resample sentences or documents. The default is documents, if there are enough."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how much better B scores than A, with an interval and a p-value."""
    if not gold:
        differences = _of_runs((first, second), within, measure, split, treebank, by)
    elif within or treebank:
        raise SettingsError("--in and --treebank choose among runs, so they cannot go with --gold.")
    else:
        differences = _of_outputs((first, second), gold, measure, extra_roots, by)
    if as_json:
        _print_json(differences)
    else:
        _print_table(differences, measure, None if gold else split)


def _of_runs(
    names: Sequence[str], within: Path | None, measure: str, split: str, treebank: str | None, unit: str | None
) -> "Differences":
    from treeshift.analysis.records.filters import require_matching
    from treeshift.analysis.stats.sides import Side, compare_sides

    pool = _conditions(measure, within) if within else None
    sides = []
    for name in names:
        if not (conditions := _by_path(name, measure) if pool is None else require_matching(pool, name)):
            raise DataError(f"No finished run matches {name}.")
        sides.append(Side(name, conditions))
    return compare_sides(*sides, split=split, treebank=treebank, unit=unit)


def _by_path(pattern: str, measure: str) -> list["Condition"]:
    if Path(pattern).is_file():
        raise SettingsError(f"{pattern} is a file. To compare two parsers' outputs, add --gold GOLD.")
    paths = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern))  # noqa: PTH207
    return _conditions(measure, *map(Path, paths))


def _conditions(measure: str, *roots: Path) -> list["Condition"]:
    from treeshift.analysis.records.conditions import conditions_of
    from treeshift.analysis.records.runs import find_runs

    found = find_runs(*roots)
    for path, fault in found.damaged.items():
        log.info("Damaged, so left out: %s: %s.", path.name, fault)
    return conditions_of(found.runs, measure)


def _of_outputs(
    files: Sequence[str], gold_file: str, measure: str, extra_roots: str | None, unit: str | None
) -> "Differences":
    from treeshift.analysis.stats.comparison import are_enough, compare_outputs
    from treeshift.analysis.stats.sides import NO_DOCUMENTS
    from treeshift.parser.reading import read, read_gold
    from treeshift.parser.sentence import document_numbers

    if measure not in _OF_OUTPUTS:
        raise SettingsError(f"With --gold, --measure must be one of {', '.join(_OF_OUTPUTS)}; got {measure}.")
    gold = read_gold(gold_file, extra_roots=extra_roots)
    systems = [read(path, extra_roots=extra_roots) for path in files]
    documents = document_numbers(gold)
    unit = unit or ("document" if are_enough(documents) else "sentence")
    if unit == "document" and len(set(documents)) == len(gold):
        log.info(NO_DOCUMENTS, "gold", gold_file)
        unit = "sentence"
    return {Path(gold_file).name: (compare_outputs(gold, systems, measure, unit=unit), unit)}


def _print_json(differences: "Differences") -> None:
    import msgspec

    entries = {
        name: {**asdict(found), "difference": found.difference, "unit": unit}
        for name, (found, unit) in differences.items()
    }
    print(msgspec.json.format(msgspec.json.encode(entries), indent=1).decode())  # NaN becomes null


def _print_table(differences: "Differences", measure: str, split: str | None) -> None:
    """Print a row for each treebank. Parsers' output files have no `split`."""
    from treeshift.analysis.records.measures import label_of

    heading = f"{split} {label_of(measure)}" if split else label_of(measure)
    rows = []
    for name, (found, unit) in differences.items():
        runs = "{} and {}".format(*found.runs)
        rows.append((name, found.first, found.second, str(found), f"{found.p:.2g}", f"{found.units:,} {unit}s", runs))
    print_table((heading, "A", "B", "B - A [95% interval]", "p", "resampled", "runs"), rows)
    if any(1 in found.runs for found, _ in differences.values()):
        caveat = "With one run on a side, the interval leaves out the variance between seeds."
        print(f"{caveat} Add seeds." if split else caveat)
