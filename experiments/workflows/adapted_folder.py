"""The folder that `adapt` writes into, and what in it may be replaced."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from treeshift.experiments.workflows.packaging import require_free
from treeshift.parser.errors import SettingsError

MODEL, REPORT, SUMMARY = "model", "report.html", "summary.json"
_SUMMARY_KEYS = {"verdict", "model", "commands"}
_REPORT_TITLE = b"<title>treeshift report</title>"


@dataclass(frozen=True, kw_only=True)
class Summary:
    """This is what `adapt` found. Without trees of the target there are no scores."""

    model: Path  # the packaged model's folder
    run: str  # the name of the run that it came from
    sources: list[str]  # the nearest to the target comes first
    verdict: str
    las: float | None = None  # by cross-validation, from gold words
    interval: tuple[float, float] | None = None  # 95%
    sentences: int = 0  # how many were scored
    winner: str | None = None
    gain: tuple[float, float, float] | None = None  # in LAS, and the ends of its interval
    more_trees: dict[int, list[float]] = field(default_factory=dict)  # the likely gain from so many more, as above
    candidates: dict[str, float] = field(default_factory=dict)  # the LAS of each way that was tried
    warnings: list[str]
    commands: list[str]  # the sweeps, as they can be typed

    def as_json(self) -> dict[str, Any]:
        """Return the content of summary.json, which names the model by its run."""
        content = asdict(self)
        content["model"] = content.pop("run")
        return content


def _earlier_summary(folder: Path) -> dict[str, Any] | None:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return None
    return summary if isinstance(summary, dict) and summary.keys() >= _SUMMARY_KEYS else None


def require_own_files(folder: Path) -> None:
    """Raise if `adapt` would replace a file in this folder that it did not write."""
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder} is a file. Name a folder for adapt to write into.")
    require_free(folder / MODEL)
    adapted = _earlier_summary(folder) is not None
    foreign = [] if adapted or not (folder / SUMMARY).exists() else [SUMMARY]
    report = folder / REPORT
    if report.exists() and not (adapted and report.is_file() and _REPORT_TITLE in report.read_bytes()):
        foreign.append(REPORT)
    if foreign:
        raise SettingsError(f"{folder} has a {foreign[0]} that adapt did not write. Move it, or choose another folder.")


def require_no_adapted_model(folder: Path) -> None:
    """Raise if the folder has a model that learned from the target, which a source-only one must not replace."""
    summary = _earlier_summary(folder)
    if (folder / MODEL).exists() and (summary is None or summary.get("las") is not None):
        raise SettingsError(
            f"There are no trees of the target this time, and a model of the sources alone would replace the one in "
            f"{folder / MODEL}. Give --target a file with trees, or choose another folder."
        )
