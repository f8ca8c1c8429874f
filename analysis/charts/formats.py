"""A figure or a table as the bytes of a file."""

import io
from collections.abc import Sequence

from treeshift.analysis.charts import latex
from treeshift.analysis.charts.artifacts import Artifact, Options, Plot, Table
from treeshift.analysis.records.csv_files import csv_of_rows

PLOT_FORMATS, TABLE_FORMATS = ("png", "pdf", "svg"), ("md", "tex", "csv")
_WITHOUT_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # so that equal figures have equal bytes


def rendered(artifact: Artifact, suffixes: Sequence[str], stem: str, options: Options) -> dict[str, bytes]:
    """Return a figure or a table in each of these formats. Call it inside `drawing.styled`."""
    return {suffix: _content(artifact, suffix, stem, options) for suffix in suffixes}


def _content(artifact: Artifact, suffix: str, stem: str, options: Options) -> bytes:
    if suffix == "csv":
        return csv_of_rows(artifact.numbers()).encode()
    if isinstance(artifact, Table):
        names = artifact.names(in_words=options.publication)
        return (latex.table_float(artifact, stem) if suffix == "tex" else artifact.markdown(names)).encode()
    assert isinstance(artifact, Plot)
    if suffix == "tex":
        return latex.figure_float(artifact, stem).encode()
    content = io.BytesIO()
    quickly = {"pil_kwargs": {"compress_level": 3}} if suffix == "png" else {}
    artifact.figure.savefig(content, format=suffix, metadata=_WITHOUT_DATE.get(suffix), **quickly)  # type: ignore[arg-type]
    return content.getvalue()
