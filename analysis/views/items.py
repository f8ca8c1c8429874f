"""A figure or a table that is yet to be made, and what is kept of it afterwards."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import msgspec

from treeshift.analysis.charts import escaping
from treeshift.analysis.charts.artifacts import Artifact, Mean, Options, Plot, Table
from treeshift.analysis.charts.drawing import styled
from treeshift.analysis.charts.formats import TABLE_FORMATS, rendered
from treeshift.analysis.charts.plotting import plot_of
from treeshift.analysis.charts.specs import PlotSpec, Spec, TableSpec
from treeshift.analysis.charts.tabulating import table_of
from treeshift.analysis.records.conditions import Condition

_WORTH_A_PROCESS = 4  # items


@dataclass(frozen=True)
class Item:
    """A figure or table that can be made on demand.

    `make` reads only `conditions`, so its files can be reused while those are unchanged.
    """

    stem: str  # of its files
    conditions: Sequence[Condition]
    make: Callable[[], Artifact | None]
    is_plot: bool = True
    definition: str = ""  # what else decides its content


def stem_of(kind: str, subject: str) -> str:
    """Return the name of a built-in figure's or table's files."""
    return escaping.file_stem(f"{kind}-{subject.replace(' + ', '+').replace(', ', '-')}".strip("-"))


def item_of(stem: str, conditions: Sequence[Condition], spec: Spec, options: Options, subject: str = "") -> Item:
    """Return the item that a specification describes."""

    def make() -> Artifact:
        if isinstance(spec, PlotSpec):
            return plot_of(conditions, spec, options, subject)
        assert isinstance(spec, TableSpec)
        table = table_of(conditions, spec)
        table.subject = subject
        return table

    return Item(stem, conditions, make, isinstance(spec, PlotSpec), repr(spec))


class Shown(msgspec.Struct):
    """What a page and the notes need of a finished figure or table. A cell is its text, and whether it is the best."""

    stem: str
    title: str
    notes: str
    runs: list[str]
    missing: list[str]
    width: float = 0  # of a figure, in inches
    header: list[str] = []
    cells: list[list[tuple[str, bool]]] = []


def shown_of(artifact: Artifact, stem: str, *, in_words: bool) -> Shown:
    """Return the title, notes and cells of a finished figure or table, for the index page and the report."""
    names = artifact.names(in_words=in_words)
    runs = sorted({score.run.name for condition in artifact.conditions for score in condition.scores})
    shown = Shown(stem, artifact.title(names), " ".join(map(names.text, artifact.notes)), runs, artifact.missing)
    if isinstance(artifact, Plot):
        shown.width = float(artifact.figure.get_figwidth())
    elif isinstance(artifact, Table):
        values = ([row.get(key) for key in artifact.columns] for row in artifact.rows)
        shown.header = artifact.header(names)
        shown.cells = [[(artifact.text(v, names), isinstance(v, Mean) and v.is_best) for v in row] for row in values]
    return shown


Made = tuple[Shown, dict[str, bytes]] | None  # with its files, by their suffixes
_jobs: list[Callable[[], Made]] = []  # forked workers find them here, since they cannot be pickled


def make_all(items: Sequence[Item], options: Options, plot_formats: Sequence[str], workers: int) -> list[Made]:
    """Make these figures and tables, in `workers` forked processes where that is possible."""

    def made(item: Item) -> Made:
        with styled(publication=options.publication):
            if (artifact := item.make()) is None:
                return None
            suffixes = plot_formats if item.is_plot else TABLE_FORMATS
            files = rendered(artifact, suffixes, item.stem.rpartition("/")[2], options)
        return shown_of(artifact, item.stem, in_words=options.publication), files

    workers = min(workers, len(items) // _WORTH_A_PROCESS)
    if workers < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return list(map(made, items))
    _jobs[:] = [partial(made, item) for item in items]
    try:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            return list(pool.map(_run_job, range(len(items))))
    finally:
        _jobs.clear()


def _run_job(number: int) -> Made:
    return _jobs[number]()
