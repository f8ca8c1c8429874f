"""Every figure and table that a set of runs supports, written to a folder."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib

from treeshift.analysis.records import escaping
from treeshift.analysis.records.cells import COLLAPSE, Cell
from treeshift.analysis.records.frames import csv_of, frame
from treeshift.analysis.records.measures import measured
from treeshift.analysis.records.runs import Found
from treeshift.analysis.records.tidy import cells_of, tidy_table
from treeshift.analysis.views import drawing, histories, methods, sampling, sizes, weight_tables, weights
from treeshift.analysis.views.artifacts import Artifact, Options, Plot, Table, latex_label
from treeshift.analysis.views.names import readable
from treeshift.parser.files import replacing, write_text

_VIEWS = (sizes, weights, weight_tables, sampling, methods, histories)
_LISTING = ".written"


@contextmanager
def styled(*, publication: bool = False) -> Iterator[None]:
    with matplotlib.rc_context(drawing.STYLE | (drawing.PRINT_STYLE if publication else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def artifacts_of(cells: Sequence[Cell], options: Options) -> Iterator[Artifact]:
    """To be used inside `styled()`."""
    for artifact in (artifact for view in _VIEWS for artifact in view.build(cells, options)):
        if isinstance(artifact, Plot) and options.publication:
            drawing.finish_for_print(artifact.figure, artifact.notes)
        elif isinstance(artifact, Plot):
            drawing.finish(artifact.figure, artifact.title, artifact.notes)
        yield artifact


def _float(plot: Plot, stem: str) -> str:
    """LaTeX that places a figure with its caption."""
    kind = "figure" if plot.figure.get_figwidth() == drawing.COLUMN_INCHES else "figure*"
    lines = [rf"\begin{{{kind}}}\centering", rf"\includegraphics{{{stem}.pdf}}"]
    lines += [rf"\caption{{{escaping.latex(readable(plot.caption))}}}", rf"\label{{fig:{latex_label(stem)}}}"]
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def warnings_of(found: Found, cells: Sequence[Cell]) -> list[str]:
    """Damaged, collapsed and unfinished runs."""
    lines = [f"Damaged, so left out: {path.name}: {fault}." for path, fault in found.damaged.items()]
    lines += [
        f"Collapsed, but included: {score.run.name} has dev {cell.label} {score.on('dev').las:.2f} on "
        f"{cell.factors.treebank}, over {COLLAPSE} below its best peer."
        for cell in cells
        for score in cell.collapsed()
    ]
    return lines + [f"Unfinished, so left out: {path.name}" for path in found.unfinished]


def write_figures(found: Found, folder: Path, options: Options) -> tuple[list[Path], list[str]]:
    """Returns the files written and the lines of notes.md. An earlier call's other files are removed."""
    cells, written = cells_of(measured(found.runs, options.measure)), []
    notes = warnings_of(found, cells)

    def write(name: str, text: str) -> None:
        write_text(folder / name, text)
        written.append(folder / name)

    write("runs.csv", csv_of(tidy_table(cells if options.measure == "las" else cells_of(found.runs))))
    with styled(publication=options.publication):
        for artifact in artifacts_of(cells, options):
            stem = escaping.file_stem(f"{artifact.kind}-{artifact.subject.replace(' + ', '+').replace(', ', '-')}")
            if folder / f"{stem}.csv" in written:
                stem += "-" + hashlib.sha256(f"{artifact.subject}{len(written)}".encode()).hexdigest()[:6]
            if isinstance(artifact, Table):
                write(f"{stem}.md", artifact.markdown())
                write(f"{stem}.tex", artifact.latex(stem, readable if options.publication else str))
                write(f"{stem}.csv", csv_of(frame(artifact.numbers())))
            elif isinstance(artifact, Plot):
                for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                    with replacing(folder / f"{stem}.{kind}") as scratch:
                        artifact.figure.savefig(scratch, format=kind, metadata=metadata)
                    written.append(folder / f"{stem}.{kind}")
                write(f"{stem}.csv", csv_of(frame(artifact.rows).rename(columns={"las": options.measure})))
                if options.publication:
                    write(f"{stem}.tex", _float(artifact, stem))
                notes += [f"Missing from {stem}: {gap}" for gap in artifact.missing]
    listed = [f"- {escaping.markdown(line)}" for line in notes] or ["Nothing is missing, and no run collapsed."]
    write("notes.md", "\n".join(["# Notes", "", *listed, ""]))
    _remove_stale(folder, written)
    return written, notes


def _remove_stale(folder: Path, written: Sequence[Path]) -> None:
    listing, names = folder / _LISTING, [path.name for path in written]
    for name in set(listing.read_text("utf-8").splitlines() if listing.exists() else ()) - set(names):
        (folder / Path(name).name).unlink(missing_ok=True)
    write_text(listing, "\n".join(names))
