"""The functions of `treeshift.analysis`. Each reads the runs and exports under one folder or several."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from treeshift.analysis.charts.artifacts import Artifact, Options
from treeshift.analysis.charts.selection import warn_of_unknown_words
from treeshift.analysis.charts.specs import PlotSpec, Spec, TableSpec, spec_of
from treeshift.analysis.records import results
from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.filters import require_matching
from treeshift.analysis.records.runs import Run, finished_under
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output
from treeshift.parser.system.garbage_collection import collector_paused
from treeshift.parser.system.overwriting import Stamp, places

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Folders = str | Path | Iterable[str | Path]
Filters = str | Sequence[str] | None
_MOST_NOTES = 20


def _paths(folders: Folders) -> list[Path]:
    return [Path(folder).expanduser() for folder in ([folders] if isinstance(folders, str | Path) else folders)]


def _runs(folders: Folders) -> list[Run]:
    found = finished_under(_paths(folders))
    for path, fault in found.damaged.items():
        log.warning("Damaged, so left out: %s: %s.", path.name, fault)
    if found.unfinished:
        count = len(found.unfinished)
        log.warning("Left out: %d failed or unfinished run%s. `treeshift runs` lists them.", count, "s" * (count > 1))
    return found.runs


def _conditions(folders: Folders, only: Filters) -> list[Condition]:
    return require_matching(conditions_of(_runs(folders)), *([only] if isinstance(only, str) else only or ()))


@collector_paused(all_kept=True)
def load_results(folders: Folders, *, only: Filters = None) -> pd.DataFrame:
    """Return a row for each run, treebank and split, with a column for every setting and every measure."""
    return results.with_number_types(results.results_frame(_conditions(folders, only)))


def load_history(folders: Folders, *, only: Filters = None) -> pd.DataFrame:
    """Return a row for each run and evaluation, with its losses, its dev scores and the settings that vary."""
    return results.with_number_types(results.history_frame(_conditions(folders, only)))


def load_relations(folders: Folders, *, only: Filters = None) -> pd.DataFrame:
    """Return a row for each run, treebank, split and relation, with its precision, recall and F1."""
    return results.with_number_types(results.relations_frame(_conditions(folders, only)))


def plot(
    folders: Folders,
    x: str,
    *,
    output: str | Path | None = None,
    publication: bool = False,
    published: bool = False,
    **keys: Any,
) -> "Figure":
    """Return a figure of a measure over `x`. Further keys, such as `hue`, are those of a figure specification.

    output: a .png, .pdf or .svg file to write. The numbers go beside it as .csv.
    """
    from treeshift.analysis.charts import formats, plotting, training_curves  # matplotlib is slow to import
    from treeshift.analysis.charts.drawing import styled

    spec, options = spec_of(PlotSpec, {"x": x, **keys}), Options(published=published, publication=publication)
    suffixes = (
        [_suffix(output, formats.PLOT_FORMATS), "csv", *(["pdf", "tex"] if publication else [])] if output else []
    )
    with collector_paused(all_kept=True):
        runs = _runs(folders)
        conditions = conditions_of(runs, "las" if x in training_curves.HISTORY_AXES else spec.measure)
    with styled(publication=publication):
        drawn = plotting.plot_of(conditions, spec, options)
        warn_of_unknown_words(spec, conditions)
        _deliver(drawn, spec, runs, folders, output, suffixes, options)
    return drawn.figure


def table(
    folders: Folders,
    rows: str | Sequence[str],
    *,
    output: str | Path | None = None,
    publication: bool = False,
    **keys: Any,
) -> pd.DataFrame:
    """Return a table of a measure. Further keys, such as `columns`, are those of a table specification.

    output: a .md, .tex or .csv file to write.
    """
    from treeshift.analysis.charts import formats, tabulating

    spec, suffixes = (
        spec_of(TableSpec, {"rows": rows, **keys}),
        [_suffix(output, formats.TABLE_FORMATS)] if output else [],
    )
    runs = _runs(folders)
    made = tabulating.table_of(conditions := conditions_of(runs, spec.measure), spec)
    warn_of_unknown_words(spec, conditions)
    _deliver(made, spec, runs, folders, output, suffixes, Options(publication=publication))
    return results.with_number_types(pd.DataFrame(made.numbers(), dtype=object))


def compare(
    folders: Folders,
    first: str,
    second: str,
    *,
    measure: str = "las",
    split: str = "test",
    treebank: str | None = None,
    by: str | None = None,
) -> pd.DataFrame:
    """Return for each treebank how much better the runs of the second filter score than those of the first."""
    from treeshift.analysis.stats.sides import Side, compare_sides

    conditions = conditions_of(_runs(folders), measure)
    sides = (Side(text, require_matching(conditions, text)) for text in (first, second))
    found = compare_sides(*sides, split=split, treebank=treebank, unit=by)
    rows = {name: {**asdict(each), "difference": each.difference, "unit": unit} for name, (each, unit) in found.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("treebank")


def _suffix(output: str | Path, known: Sequence[str]) -> str:
    if (suffix := Path(output).suffix.lower()[1:]) not in (*known, ""):
        raise SettingsError(f"{output}: the name must end in {' or '.join(f'.{each}' for each in known)}.")
    return suffix or known[0]


def _deliver(
    artifact: Artifact,
    spec: Spec,
    runs: Sequence[Run],
    folders: Folders,
    output: str | Path | None,
    suffixes: Sequence[str],
    options: Options,
) -> None:
    """Write a figure's or table's files, and log its missing points and the selected runs that it leaves out."""
    from treeshift.analysis.charts.formats import rendered

    shown = {score.run.name for condition in artifact.conditions for score in condition.scores}
    chosen = (
        {s.run.name for each in require_matching(conditions_of(runs), *spec.only) for s in each.scores}
        if spec.only
        else None
    )
    absent = [run.name for run in runs if run.name not in shown and (chosen is None or run.name in chosen)]
    for gap in artifact.missing[:_MOST_NOTES]:
        log.warning("Missing: %s", gap)
    if len(artifact.missing) > _MOST_NOTES:
        log.warning("... and %d more gaps.", len(artifact.missing) - _MOST_NOTES)
    if absent:
        more = f"\n  ... and {len(absent) - _MOST_NOTES:,} more" if len(absent) > _MOST_NOTES else ""
        reason = f"Another {' or '.join(spec.best_of)} is better on dev, or they" if spec.best_of else "They"
        reason += " lack the measure, a shown setting or the shared folds"
        log.warning(
            "%s runs are not shown. %s:\n  %s%s", f"{len(absent):,}", reason, "\n  ".join(absent[:_MOST_NOTES]), more
        )
    if output:
        path, stamp = Path(output), Stamp(command="chart", inputs=places(_paths(folders)))
        for number, (suffix, content) in enumerate(rendered(artifact, suffixes, path.stem, options).items()):
            is_named = not number and (path.suffix or not isinstance(spec, PlotSpec))
            with open_output(path if is_named else path.with_suffix(f".{suffix}"), stamp) as file:
                file.write(content)
