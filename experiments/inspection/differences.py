"""What `treeshift diff` says of two runs."""

import difflib
from collections.abc import Iterator
from typing import Any

from treeshift.analysis.records.columns import flattened
from treeshift.analysis.records.conditions import Score
from treeshift.analysis.records.labels import as_text
from treeshift.analysis.records.measures import SIZES
from treeshift.experiments.display import table_lines
from treeshift.experiments.inspection.description import provenance_of, settings_of
from treeshift.experiments.runs.rundir import CODE
from treeshift.experiments.runs.states import Entry

Differences = dict[str, Any]
_TABLES = {"settings": "Settings", "data": "Data", "code": "Code", "versions": "Versions", "hardware": "Hardware"}


def _facts(entry: Entry) -> dict[str, dict[str, Any]]:
    settings = {key: value for key, value in settings_of(entry).items() if not key.endswith("._code_")}
    facts = {"settings": settings} | {key: dict(flattened("", own)) for key, own in provenance_of(entry).items()}
    facts["scores"] = {
        f"{name} {split} {measure}": value
        for name, splits in (entry.run.scores if entry.run else {}).items()
        for split in ("dev", "test")
        for measure, value in splits[split].items()
        if measure not in SIZES
    }
    return facts


def differences(first: Entry, second: Entry) -> Differences:
    """Return the entries that differ between two runs, by section, each with its two values."""
    left, right = _facts(first), _facts(second)
    found: Differences = {"runs": [first.name, second.name]}
    for kind in left:
        pairs = {key: [left[kind].get(key), right[kind].get(key)] for key in left[kind] | right[kind]}
        is_known = kind in ("settings", "code", "scores") or (first.run and second.run)
        found[kind] = {key: pair for key, pair in pairs.items() if pair[0] != pair[1] and is_known}
    return found | {"comparisons": dict(_comparisons(first, second)), "source": "".join(_source_lines(first, second))}


def _comparisons(first: Entry, second: Entry) -> Iterator[tuple[str, dict[str, float] | None]]:
    """Yield the paired difference in test LAS on each treebank, or None where the test sentences differ."""
    from treeshift.analysis.stats.comparison import are_enough, compare, counts_of

    if first.run and second.run:
        for name in (name for name in first.run.scores if name in second.run.scores):
            scores = [Score(run, name, {"fold": None}) for run in (first.run, second.run)]
            unit = "document" if are_enough(counts_of(scores[0], "test")["document"].tolist()) else "sentence"
            gain = compare(scores[:1], scores[1:], "test", unit=unit)
            yield name, {"difference": gain.difference, "low": gain.low, "high": gain.high} if gain else None


def _source_lines(first: Entry, second: Entry) -> Iterator[str]:
    """Yield a unified diff of the user's modules that both runs have kept."""
    for path in sorted((first.path / CODE).glob("*.py")):
        if (other := second.path / CODE / path.name).exists():
            before, after = (each.read_text("utf-8").splitlines(keepends=True) for each in (path, other))
            yield from difflib.unified_diff(before, after, f"A/{path.name}", f"B/{path.name}")


def text_of(found: Differences) -> str:
    """Return the differences for a terminal."""
    lines = [f"{side}: {name}" for side, name in zip("AB", found["runs"])]
    for kind, heading in _TABLES.items():
        rows = [(key, *("–" if v is None else as_text(v) for v in pair)) for key, pair in found[kind].items()]
        lines += ["", *table_lines((heading, "A", "B"), rows, optional=["A", "B"])] if rows else []
    lines += ["", found["source"].rstrip()] if found["source"] else []
    other_sentences = tuple(f"{name} " for name, gain in found["comparisons"].items() if gain is None)
    rows = [
        (key, a, b, None if a is None or b is None or key.startswith(other_sentences) else f"{b - a:+.2f}")
        for key, (a, b) in found["scores"].items()
    ]
    lines += ["", *table_lines(("Scores", "A", "B", "B - A"), rows), ""] if rows else []
    for name, gain in found["comparisons"].items() if rows else ():
        if gain is None:
            lines.append(f"The runs were scored on different sentences of {name}, so those scores do not compare.")
        else:
            interval = "{difference:+.2f} [{low:+.2f}, {high:+.2f}]".format_map(gain)
            lines.append(f"Test LAS on {name}: {interval}. The 95% interval leaves out the variance between seeds.")
    return "\n".join(lines if lines[2:] else [*lines, "", "Their settings, data, code and scores are the same."])
