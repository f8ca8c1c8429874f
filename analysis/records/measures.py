"""What can be measured of a run on a treebank: its scores, and its costs."""

from collections.abc import Callable

from treeshift.analysis.records.record import Record

_LABELS = {
    "las": "LAS",
    "uas": "UAS",
    "clas": "CLAS",
    "las_subtypes": "LAS with subtypes",
    "upos": "UPOS accuracy",
    "xpos": "XPOS accuracy",
    "feats": "FEATS accuracy",
    "lemmas": "lemma accuracy",
    "joint_las": "LAS of the joint checkpoint",
    "cpu_seconds": "CPU seconds",
    "peak_memory_mb": "peak memory in MB",
}
SIZES = ("words", "sentences")  # of a split; they are recorded with its scores
COSTS: dict[str, Callable[[Record, str], float]] = {
    "updates_to_best": lambda record, treebank: record.targets[treebank].updates_to_best,
    "sentences_to_best": lambda record, treebank: record.targets[treebank].sentences_to_best,
    "sentences_to_stop": lambda record, treebank: record.cost.sentences,
    "seconds": lambda record, treebank: record.cost.seconds,
    "cpu_seconds": lambda record, treebank: record.cost.cpu_seconds,
    "peak_memory_mb": lambda record, treebank: record.cost.peak_memory_mb,
    "parameters": lambda record, treebank: record.cost.parameters,
}


def is_built_in(name: str) -> bool:
    """Return whether treeshift itself has a measure, or a count by sentence, of that name."""
    return name in (*_LABELS, *SIZES, *COSTS, "attached", "labelled")


def label_of(measure: str) -> str:
    """Return a measure's name in a figure."""
    return _LABELS.get(measure, measure.replace("_", " ") if measure in COSTS else measure)


def value_of(record: Record, treebank: str, split: str, measure: str) -> float | None:
    """Return a measure, or None if the run has not recorded it."""
    if measure in COSTS:
        return COSTS[measure](record, treebank)
    if measure == "joint_las":
        return record.joint.scores[treebank][split].las
    return record.scores[treebank][split].get(measure)
