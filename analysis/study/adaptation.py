"""What `adapt` achieves on eight pairs, from the scores that the `adaptation` benchmark has written."""

import csv
from pathlib import Path

from treeshift.analysis.study.evidence import Row

_Measured = dict[str, str]


def _measured(docs: Path) -> list[_Measured]:
    with (docs / "adaptation.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _score(run: _Measured, key: str) -> str:
    return f"{float(run[key]):.1f}" if run[key] else ""


def _with_interval(run: _Measured, key: str, form: str = ".1f") -> str:
    value, low, high = (format(float(run[key + end]), form) for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"


def _holds(run: _Measured) -> bool:
    return float(run["reported_low"]) <= float(run["unseen"]) <= float(run["reported_high"])


def scores(docs: Path) -> list[Row]:
    """Return a row for each pair and effort. A star marks an unseen score that lies outside the reported interval."""
    return [
        {
            "Pair": f"{run['pair'].capitalize()}, `{run['effort']}`",
            "It reports": _with_interval(run, "reported"),
            "Unseen": _score(run, "unseen") + ("" if _holds(run) else "\\*"),
            "Source only": _score(run, "source_only"),
            "Target only": _score(run, "target_only"),
            "Gain": _with_interval(run, "gain", "+.1f"),
            "From running text": _score(run, "raw"),
            "From lines": _score(run, "lines"),
            "Core-minutes": f"{float(run['core_minutes']):.0f}",
        }
        for run in _measured(docs)
    ]


def calibration(docs: Path) -> list[Row]:
    """Return the range of the calibration errors over the pairs, for each effort that was run on all."""

    def span(effort: str, key: str) -> str:
        errors = [float(run[key]) for run in _measured(docs) if run["effort"] == effort]
        return f"{min(errors):.3f} to {max(errors):.3f}"

    return [
        {
            "Effort": f"`{effort}`",
            "Its model, on the unseen trees": span(effort, "calibration_error"),
            "Source only, on the same": span(effort, "source_calibration_error"),
        }
        for effort in ("quick", "standard")
    ]
