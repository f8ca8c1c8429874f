"""The folder that `adapt` writes into, and what in it may be replaced."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from treeshift.experiments.adaptation.efforts import Candidate
from treeshift.experiments.workflows.packaging import require_free
from treeshift.parser import migrations
from treeshift.parser.errors import ModelError, SettingsError, TreeshiftError
from treeshift.parser.storage.description import Description
from treeshift.parser.system.files import new_folder
from treeshift.parser.system.locks import locked_in_turn
from treeshift.parser.system.overwriting import Outputs, Stamp

MODEL, REPORT, SUMMARY, ROUNDS, RUNS = "model", "report.html", "summary.json", "rounds", "runs"
STUDENT = "student"
_SUMMARY_KEYS = {"verdict", "model", "commands"}
_STAMP = Stamp(command="adapt", inputs=[])  # the folder itself keeps the earlier rounds
_REPORT_TITLE = b"<title>treeshift report</title>"


@dataclass(frozen=True, kw_only=True)
class Given:
    """The arguments of a round, which `--update` repeats unless it is given others."""

    sources: list[str] = field(default_factory=list)  # the treebanks among them
    target: str | None = None
    test: str | None = None
    unlabelled: str | None = None
    format: str | None = None
    effort: str = "standard"
    overrides: list[str] = field(default_factory=list)
    config_dir: str | None = None

    def moved(self, old: str, new: Path) -> "Given":
        """Return the arguments of a moved folder, with new paths for the data files that moved with it."""

        def now(place: str | None) -> Any:
            if place is None or not Path(place).is_absolute():
                return place
            beside = os.path.normpath(new.absolute() / os.path.relpath(place, old))
            return beside if Path(beside).exists() else place

        files = {name: now(getattr(self, name)) for name in ("target", "test", "unlabelled", "config_dir")}
        return replace(self, sources=list(map(now, self.sources)), **files)


@dataclass(frozen=True, kw_only=True)
class RoundRecord:
    """What the summary keeps of one round."""

    round: int  # from 1
    date: str | None = None
    trees: int
    model: str  # the name of its run
    is_update: bool = False
    winner: str | None = None
    las: float | None = None  # by cross-validation, which an update does not do
    interval: tuple[float, float] | None = None
    test: dict[str, Any] | None = None
    change: tuple[float, float, float] | None = None  # in test LAS since the round before, and the ends of its interval


@dataclass(frozen=True, kw_only=True)
class Student:
    """A fast model, distilled from the round's final model."""

    run: str
    test: dict[str, Any] | None = None  # as the summary's


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What `adapt` found. Without trees of the target there are no scores.

    An update compares nothing, so its fields from `las` to `candidates` are still those of the last comparison.
    """

    model: Path  # the packaged model's folder
    run: str  # the name of the run that it came from
    sources: list[str]  # the nearest to the target comes first
    verdict: str
    las: float | None = None  # by cross-validation, from gold words
    interval: tuple[float, float] | None = None  # 95%
    sentences: int = 0  # how many were scored
    winner: str | None = None
    gain: tuple[float, float, float] | None = None  # in LAS, and the ends of its interval
    baseline: str | None = None  # the strongest, which the gain is over
    more_trees: dict[int, list[float]] = field(default_factory=dict)  # the likely gain from so many more, as above
    candidates: dict[str, float] = field(default_factory=dict)  # the LAS of each way that was tried
    warnings: list[str]
    commands: list[str]  # the sweeps, as they can be typed
    test: dict[str, Any] | None = None  # the scores from gold words; `raw` and `lines` have those from text
    rounds: list[RoundRecord] = field(default_factory=list)
    student: Student | None = None
    # An update needs the rest.
    given: Given = field(default_factory=Given)
    folder: str | None = None  # where it was then
    start: str | None = None  # the source's model, within the folder
    way: Candidate | None = None  # how the winner trains, unless the source's model won
    calibration: list[float] | None = None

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


def read_summary(folder: Path) -> Summary | None:
    """Return what the last round in a folder found, if there has been one."""
    if (stored := _earlier_summary(folder)) is None:
        return None
    try:
        plain = migrations.current_summary(stored)
        plain |= {"run": plain["model"], "model": folder / MODEL}
        summary = msgspec.convert(plain, Summary, str_keys=True)
    except (ValueError, LookupError, TypeError) as error:
        remedy = f"Move it and {REPORT} away to start the rounds anew."
        raise SettingsError(f"{folder / SUMMARY} is damaged ({error}). {remedy}") from None
    return replace(summary, given=summary.given.moved(summary.folder, folder)) if summary.folder else summary


def model_of_round(folder: Path, past: RoundRecord) -> Path | None:
    """Return where a round's model is, if it has not been deleted."""
    candidates = (folder / ROUNDS / str(past.round) / MODEL, folder / MODEL, folder / RUNS / past.model)
    return next((place for place in candidates if _is_model_of(place, past)), None)


def _is_model_of(place: Path, past: RoundRecord) -> bool:
    with suppress(ModelError):
        return Description(place).identity == past.model
    return False


def _unused(place: Path) -> Path:
    """Return a path that does not exist yet, by adding + signs to the name.

    An earlier series of rounds may have used the name.
    """
    while place.exists():
        place = place.with_name(f"{place.name}+")
    return place


def keep_round(folder: Path, past: RoundRecord) -> bool:
    """Copy a round's model, summary and report aside, before the next round replaces them. Return whether it did."""
    kept = folder / ROUNDS / str(past.round)
    if model_of_round(folder, past) != folder / MODEL:  # a stopped call has kept it already, or it is gone
        return model_of_round(folder, past) == kept / MODEL and _is_model_of(folder / MODEL, past)
    with new_folder(_unused(kept)) as copy:
        shutil.copytree(folder / MODEL, copy / MODEL)
        for name in (SUMMARY, REPORT):
            if (folder / name).exists():
                shutil.copy2(folder / name, copy)
    for name in (SUMMARY, REPORT):
        if (folder / name).exists():
            Outputs(folder).adopt(name, _STAMP)
    return True


def write_results(folder: Path, summary: Summary, report: str) -> None:
    """Write the report, and then the summary, whose presence says that the round is complete."""
    outputs = Outputs(folder)
    outputs.write(REPORT, report.encode(), _STAMP)
    text = json.dumps(summary.as_json(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    outputs.write(SUMMARY, text.encode(), _STAMP)


def has_current_report(folder: Path) -> bool:
    """Return whether report.html belongs to summary.json.

    Version 0.2 wrote the report last, so a killed round may have left an old one.
    """
    report = folder / REPORT
    earlier = (path.read_bytes() for path in folder.glob(f"{ROUNDS}/*/{REPORT}"))
    return report.is_file() and report.read_bytes() not in earlier


@contextmanager
def one_round_at_a_time(folder: Path) -> Iterator[None]:
    """Lock the adapted folder inside the block, after waiting for any other `adapt` that works in it."""
    is_new = not folder.exists()
    outputs = Outputs(folder)
    outputs.prepare()
    try:
        with locked_in_turn(outputs.state / "adapt.lock", f"Another adapt is working in {folder}; waiting for it."):
            yield
    except TreeshiftError:
        if is_new and list(folder.iterdir()) == [outputs.state]:  # a refused command leaves no folder behind
            shutil.rmtree(folder, ignore_errors=True)
        raise


def set_student_aside(folder: Path, earlier: Summary) -> None:
    """Move the last round's distilled model into rounds/N, since its teacher is being replaced."""
    kept = folder / ROUNDS / str(earlier.rounds[-1].round) / STUDENT
    if earlier.student and (folder / STUDENT).exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        (folder / STUDENT).rename(_unused(kept))


def require_own_files(folder: Path) -> None:
    """Raise if `adapt` would replace a file in this folder that it did not write."""
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder} is a file. Name a folder for adapt to write into.")
    require_free(folder / MODEL)
    adapted = _earlier_summary(folder) is not None
    foreign = [] if adapted or not (folder / SUMMARY).exists() else [SUMMARY]
    report = folder / REPORT
    is_own = Outputs(folder).has_written(REPORT, "adapt") or adapted
    if report.exists() and not (is_own and report.is_file() and _REPORT_TITLE in report.read_bytes()):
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
