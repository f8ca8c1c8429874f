"""Every figure and table that a set of runs supports, written to a folder."""

import hashlib
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib

from treeshift.analysis.records import escaping
from treeshift.analysis.records.conditions import COLLAPSE, Condition
from treeshift.analysis.records.frames import csv_of, frame
from treeshift.analysis.records.measures import measured
from treeshift.analysis.records.runs import Found
from treeshift.analysis.records.tidy import conditions_of, tidy_table
from treeshift.analysis.views import drawing, histories, methods, pairings, sampling, sizes, weight_tables, weights
from treeshift.analysis.views.artifacts import Artifact, Options, Plot, Table, latex_label
from treeshift.analysis.views.names import readable
from treeshift.analysis.views.omissions import omissions
from treeshift.parser.errors import SettingsError
from treeshift.parser.files import replacing, write_text

_VIEWS = (sizes, weights, weight_tables, sampling, methods, pairings, histories)
_LISTING = ".written"


@contextmanager
def styled(*, publication: bool = False) -> Iterator[None]:
    """Draw in treeshift's style inside the block."""
    with matplotlib.rc_context(drawing.STYLE | (drawing.PRINT_STYLE if publication else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def artifacts_of(conditions: Sequence[Condition], options: Options) -> Iterator[Artifact]:
    """Yield every figure and table that these conditions support. Call it inside `styled()`."""
    for artifact in (artifact for view in _VIEWS for artifact in view.build(conditions, options)):
        if isinstance(artifact, Plot) and options.publication:
            drawing.finish_for_print(artifact.figure, artifact.notes)
        elif isinstance(artifact, Plot):
            drawing.finish(artifact.figure, artifact.title, artifact.notes)
        yield artifact


def _float(plot: Plot, stem: str) -> str:
    """Return LaTeX that places a figure with its caption."""
    kind = "figure" if plot.figure.get_figwidth() == drawing.COLUMN_INCHES else "figure*"
    lines = [rf"\begin{{{kind}}}\centering", rf"\includegraphics{{{stem}.pdf}}"]
    lines += [rf"\caption{{{escaping.latex(readable(plot.caption))}}}", rf"\label{{fig:{latex_label(stem)}}}"]
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def warnings_of(found: Found, conditions: Sequence[Condition]) -> list[str]:
    """Return a line for each damaged, collapsed or unfinished run."""
    lines = [f"Damaged, so left out: {path.name}: {fault}." for path, fault in found.damaged.items()]
    lines += [
        f"Collapsed, but included: {score.run.name} has dev {condition.label} {score.on('dev').las:.2f} on "
        f"{condition.factors.treebank}, over {COLLAPSE} below its best peer."
        for condition in conditions
        for score in condition.collapsed()
    ]
    return lines + [f"Unfinished, so left out: {path.name}" for path in found.unfinished]


def write_figures(found: Found, folder: Path, options: Options) -> tuple[list[Path], list[str]]:
    """Return the files written and the lines of notes.md. An earlier call's other files are removed."""
    files, notes = _files_of(found, options)
    listing = folder / _LISTING
    earlier = set(listing.read_text("utf-8").splitlines()) if listing.exists() else set()
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise SettingsError(
            f"{folder} has a {foreign[0]} that treeshift did not draw, and would replace. Choose another folder."
        )
    write_text(listing, "\n".join(sorted({*earlier, *files})))  # first, so that an interrupted call's files are known
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    for name in earlier - files.keys():
        (folder / Path(name).name).unlink(missing_ok=True)
    write_text(listing, "\n".join(files))
    return [folder / name for name in files], notes


def _files_of(found: Found, options: Options) -> tuple[dict[str, bytes], list[str]]:
    """Return each file's content by its name, and the notes."""
    conditions = conditions_of(measured(found.runs, options.measure))
    notes, shown = warnings_of(found, conditions), set[Condition]()
    files = {
        "runs.csv": csv_of(tidy_table(conditions if options.measure == "las" else conditions_of(found.runs))).encode()
    }
    with styled(publication=options.publication):
        for artifact in artifacts_of(conditions, options):
            stem = escaping.file_stem(f"{artifact.kind}-{artifact.subject.replace(' + ', '+').replace(', ', '-')}")
            if f"{stem}.csv" in files:
                stem += "-" + hashlib.sha256(f"{artifact.subject}{len(files)}".encode()).hexdigest()[:6]
            files |= {f"{stem}.{kind}": content for kind, content in _forms_of(artifact, stem, options).items()}
            shown.update(artifact.conditions)
            if isinstance(artifact, Plot):
                notes += [f"Missing from {stem}: {gap}" for gap in artifact.missing]
    notes += omissions(found.runs, conditions, shown, options.measure)
    listed = [f"- {escaping.markdown(line)}" for line in notes] or ["Nothing is missing, and no run collapsed."]
    files["notes.md"] = "\n".join(["# Notes", "", *listed, ""]).encode()
    return files, notes


def _forms_of(artifact: Artifact, stem: str, options: Options) -> dict[str, bytes]:
    """Return a figure or a table in each of its formats, by their endings."""
    if isinstance(artifact, Table):
        return {
            "md": artifact.markdown().encode(),
            "tex": artifact.latex(stem, readable if options.publication else str).encode(),
            "csv": csv_of(frame(artifact.numbers())).encode(),
        }
    assert isinstance(artifact, Plot)
    forms = {}
    for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        artifact.figure.savefig(content, format=kind, metadata=metadata)
        forms[kind] = content.getvalue()
    forms["csv"] = csv_of(frame(artifact.rows).rename(columns={"las": options.measure})).encode()
    if options.publication:
        forms["tex"] = _float(artifact, stem).encode()
    return forms
