"""The user's metrics of a run. They can be added after it has finished, so each has a file of its own."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import structs

from treeshift.analysis.records.record import Measures, Record, Splits
from treeshift.analysis.records.tables import Columns
from treeshift.parser.system.files import write_text

METRICS = "metrics"  # the folder in a run's directory


class Measured(msgspec.Struct):
    """A user's metric on one split of one treebank.

    If it sums over sentences, each sentence's numerator and denominator are kept.
    """

    score: float
    correct: list[float] = []
    total: list[float] = []


class Metric(msgspec.Struct):
    """The stored values of one user-defined metric for one run."""

    definition: str  # a digest of its code and its arguments
    treebanks: dict[str, dict[str, Measured]]  # by treebank, then by split


def write_metric(folder: Path, name: str, metric: Metric) -> None:
    """Keep a metric in a run's directory."""
    write_text(folder / METRICS / f"{name}.json", msgspec.json.encode(metric).decode())


def _metrics_in(folder: Path, record: Record) -> Iterator[tuple[str, Metric]]:
    """Return the metrics stored in a run's directory.

    A damaged file is skipped, so that the next launch recomputes it.
    """
    for path in sorted((folder / METRICS).glob("*.json")) if (folder / METRICS).is_dir() else ():
        try:
            metric = msgspec.json.decode(path.read_bytes(), type=Metric)
        except msgspec.DecodeError:
            continue
        if all(metric.treebanks.get(treebank, {}).keys() == {"dev", "test"} for treebank in record.scores):
            yield path.stem, metric


def with_metrics(folder: Path, record: Record) -> Record:
    """Return a run's record with the metrics in its directory among its scores."""
    if not (metrics := dict(_metrics_in(folder, record))):
        return record

    def measures(treebank: str, split: str) -> Measures:
        own = {name: metric.treebanks[treebank][split].score for name, metric in metrics.items()}
        return Measures(record.scores[treebank][split] | own)

    scores = {treebank: Splits(measures(treebank, "dev"), measures(treebank, "test")) for treebank in record.scores}
    return structs.replace(record, scores=scores, metrics={name: each.definition for name, each in metrics.items()})


def counts_by_sentence(folder: Path, record: Record, treebank: str, split: str) -> Columns:
    """Return the columns NAME and NAME_total of each metric that sums over sentences."""
    columns: Columns = {}
    for name, metric in _metrics_in(folder, record):
        if (measured := metric.treebanks[treebank][split]).total:
            columns |= {name: measured.correct, f"{name}_total": measured.total}
    return columns
