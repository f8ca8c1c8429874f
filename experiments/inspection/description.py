"""What `treeshift show` says of one run."""

import math
import shlex
import statistics
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from treeshift.analysis.records.columns import columns_of, section_of
from treeshift.analysis.records.conditions import Score
from treeshift.analysis.records.labels import as_text
from treeshift.analysis.records.measures import SIZES, label_of
from treeshift.analysis.records.runs import Run, inspect
from treeshift.experiments.display import counted, file_size, table_lines, wrapped_list
from treeshift.experiments.runs.rundir import CURVES, LOG
from treeshift.experiments.runs.states import Entry
from treeshift.parser.errors import DataError
from treeshift.parser.system.time_left import duration

Description = dict[str, Any]
_MOST_CURVE_ROWS, _MOST_LOG_LINES = 12, 25
_STILL_RISING, _FELL_BACK, _FAR_BEHIND = 1.0, 5.0, 3.0  # in LAS


def settings_of(entry: Entry) -> dict[str, Any]:
    """Return the settings that a run has, or is to have."""
    known = entry.run.record if entry.run else entry.plan
    return {key: value for key, value in columns_of(known).values.items() if value is not None} if known else {}


def provenance_of(entry: Entry) -> Description:
    """Return a run's data, its code, its libraries and its machine."""
    launch = entry.run.record.launch if entry.run else entry.plan and entry.plan.launch
    code = {"commit": launch.commit, "dirty": launch.dirty} if launch and launch.commit else {}
    code |= {key.removesuffix("._code_"): v for key, v in settings_of(entry).items() if key.endswith("._code_")}
    if not entry.run:
        return {"data": {}, "code": code, "versions": {}, "hardware": {}}
    record, data = entry.run.record, msgspec.to_builtins(entry.run.record.origins)
    for role, size in record.data.items():
        data.setdefault(size.name, {}).update(role=role, sentences=size.sentences, words=size.words)
    return {"data": data, "code": code, "versions": record.versions, "hardware": msgspec.to_builtins(record.hardware)}


def describe(entry: Entry) -> Description:
    """Return all that is known of a run, as plain data."""
    from treeshift.experiments.runs.repeating import command_of, planned_command

    record, others = entry.run and entry.run.record, _other_seeds(entry)
    history = {key: [None if value != value else value for value in own] for key, own in entry.history.items()}
    files = [] if entry.is_exported else sorted(_files(entry.path))
    return {
        "run": entry.name,
        "hash": entry.row.values["hash"],
        "state": entry.state,
        "cause": entry.cause,
        "export" if entry.is_exported else "directory": str(entry.path),
        "settings": settings_of(entry),
        **provenance_of(entry),
        "scores": msgspec.to_builtins(record.scores) if record else {},
        "cost": msgspec.to_builtins(record.cost) if record else {},
        "history": history,
        "other_seeds": {run.record.settings.seed: {k: s.dev.las for k, s in run.scores.items()} for run in others},
        "diagnosis": list(_diagnosis(entry, others)),
        "files": dict(files),
        "command": command_of(entry.run) if entry.run else entry.plan and planned_command(entry.plan, entry.path),
    }


def _files(folder: Path) -> Iterator[tuple[str, int]]:
    for path in (path for path in folder.glob("*") if path.name != ".lock"):
        with suppress(OSError):  # a running run replaces its files
            parts = path.rglob("*") if path.is_dir() else [path]
            yield path.name + "/" * path.is_dir(), sum(part.stat().st_size for part in parts if part.is_file())


def _other_seeds(entry: Entry) -> list[Run]:
    """Return the finished runs in the same folder that differ from this one only in their seed."""
    from treeshift.analysis.records.runs import read_export

    stem = entry.name.rpartition("-seed")[0] + "-seed"
    if entry.is_exported:
        near = [run for run in read_export(entry.path) if run.name.startswith(stem)]
    else:
        near = [run for path in entry.path.parent.glob("*") if path.name.startswith(stem) for run in inspect(path)[0]]
    alike = (run for run in near if columns_of(run.record).identity == entry.row.identity)
    return [run for run in alike if run.record.settings.seed != entry.row.values.get("seed")]


def _diagnosis(entry: Entry, others: list[Run]) -> Iterator[str]:
    """Yield what in a run's history may explain a poor score."""
    history = entry.history
    for key in (key for key in history if key.startswith("loss/")):
        losses = [loss for loss in history[key] if loss is not None and not math.isnan(loss)]
        if losses and losses[-1] > 1.5 * min(losses) + 0.1:
            yield f"The loss on {key[5:]} rose from {min(losses):.2f} to {losses[-1]:.2f}: training diverged."
    for name, best in entry.best_dev.items():
        curve = history[f"dev_las/{name}"]
        gain = curve[-1] - curve[-2] if len(curve) > 1 else 0
        if entry.run and curve[-1] == best and gain > _STILL_RISING:
            yield f"Dev LAS on {name} rose by {gain:.1f} at the last evaluation: training stopped before it converged."
        elif curve[-1] < best - _FELL_BACK:
            update = int(history["updates"][curve.index(best)])
            yield f"Dev LAS on {name} fell from {best:.1f} at update {update:,} to {curve[-1]:.1f}."
        peers = [run.scores[name].dev.las for run in others if name in run.scores]
        if entry.run and peers and (gap := statistics.fmean(peers) - best) > _FAR_BEHIND:
            yield f"Dev LAS on {name} is {gap:.1f} below the mean of the other seeds."


def text_of(entry: Entry, description: Description) -> str:
    """Return a description for a terminal."""
    place = f"{'exported ' * entry.is_exported}in {entry.path}"
    code = description["code"]
    commit = (
        [f"commit {code['commit'][:12]}" + ", with uncommitted changes" * code["dirty"]] if "commit" in code else []
    )
    modules = [f"{key} {digest}" for key, digest in code.items() if key not in ("commit", "dirty")]
    sections = {
        "Settings": _settings_lines(description["settings"]),
        "Data": list(_data_lines(description["data"])),
        "Code": wrapped_list([*commit, *modules, *(f"{k} {v}" for k, v in description["versions"].items())], ", "),
        "Scores": _score_lines(entry.run) if entry.run else [],
        "Other seeds, dev LAS": [
            f"seed {seed}: " + ", ".join(f"{name} {las:.2f}" for name, las in own.items())
            for seed, own in sorted(description["other_seeds"].items())
        ],
        "Cost": _cost_lines(entry.run) if entry.run else [],
        "Training": [*_curve_lines(description["history"]), *description["diagnosis"]],
        "End of the log": _log_lines(entry) if entry.state in ("failed", "interrupted") else [],
        "Files": wrapped_list([f"{name} ({file_size(size)})" for name, size in description["files"].items()], ", "),
        "Command": [description["command"]] if description["command"] else [],
    }
    lines = [entry.name, f"{entry.state}, {place}", *filter(None, [entry.cause])]
    for heading, own in sections.items():
        lines += ["", heading, *(f"  {line}" for line in own)] if own else []
    return "\n".join(lines)


def _settings_lines(settings: dict[str, Any]) -> list[str]:
    """Return a run's settings as lines, top-level keys first. Digests are left to the sections on data and code."""
    shown = {k: v for k, v in settings.items() if not k.endswith((".version", ".test_set", "._code_"))}
    nested = {section_of(key) for key in shown if "." in key}
    lines = []
    for section in ("", *sorted(nested)):
        own = (key for key in shown if section_of(key) == section or (not section and section_of(key) not in nested))
        lines += wrapped_list([f"{key}={shlex.quote(as_text(shown[key]))}" for key in sorted(own)], " ")
    return lines


def _data_lines(data: dict[str, Any]) -> Iterator[str]:
    for name, own in data.items():
        facts = [f"trained on {own['sentences']:,} sentences ({own['words']:,} words)"] if "sentences" in own else []
        facts += [
            f"{words} {own[key]}" for key, words in (("release", "UD"), ("stand_in", "stand-in:")) if own.get(key)
        ]
        facts += ["synthetic"] * own.get("synthetic", False) + ["model-labelled"] * bool(own.get("labelled_by"))
        facts += [f"{counted(own['copies'], 'duplicate')} dropped"] if own.get("copies") else []
        yield f"{name}: {', '.join(facts) or 'scored only'}"
        for split, file in own.get("files", {}).items():
            yield f"  {split}: {file['sentences']:,} sentences, checksum {file['checksum'][:12]} {file.get('path', '')}"


def _score_lines(run: Run) -> list[str]:
    from treeshift.analysis.stats.comparison import interval_of

    rows = []
    for name, splits in run.scores.items():
        for measure in (measure for measure in splits.test if measure not in SIZES):
            try:
                interval = interval_of(Score(run, name, {}, measure))
            except DataError:
                interval = None
            ends = "{:.2f} to {:.2f}".format(*interval[1:]) if interval else ""
            rows.append((name, label_of(measure), splits.dev.get(measure), splits.test[measure], ends))
    return table_lines(("treebank", "measure", "dev", "test", "95% interval"), rows) if rows else []


def _cost_lines(run: Run) -> list[str]:
    cost, hardware = run.record.cost, run.record.hardware
    machine = f"{hardware.processor}, threads={hardware.threads}" if hardware.device == "cpu" else hardware.device
    facts = [f"{cost.updates:,} updates", f"{duration(cost.seconds)} on {machine}", f"{cost.peak_memory_mb:,} MB"]
    facts += [f"{cost.parameters:,} parameters"]
    facts += [f"best on {name} at update {each.updates_to_best:,}" for name, each in run.record.targets.items()]
    return wrapped_list(facts, ", ")


def _curve_lines(history: dict[str, list[Any]]) -> list[str]:
    if not (count := len(history.get("updates", ()))):
        return []
    keys = [key for key in history if key.startswith(("loss/", "auxiliary/", "dev_las/"))]
    chosen = sorted({round(n * (count - 1) / (_MOST_CURVE_ROWS - 1)) for n in range(_MOST_CURVE_ROWS)})
    return table_lines(
        ["updates", *keys], [[int(history["updates"][n]), *(history[k][n] for k in keys)] for n in chosen]
    )


def _log_lines(entry: Entry) -> list[str]:
    with suppress(OSError):
        return (entry.path / LOG).read_text("utf-8", "replace").splitlines()[-_MOST_LOG_LINES:]
    return []


def draw_curves(entry: Entry) -> None:
    """Write a picture of a run's loss and dev curves into its directory, unless an up-to-date one is there."""
    from treeshift.analysis.records.tables import HISTORY, table_path

    picture, source = entry.path / CURVES, table_path(entry.path, HISTORY)
    with suppress(OSError):  # the directory may be read-only
        if entry.is_exported or not entry.history:
            return
        if not picture.exists() or picture.stat().st_mtime_ns < source.stat().st_mtime_ns:
            from treeshift.analysis.charts.run_picture import picture_of
            from treeshift.parser.system.files import replacing

            with replacing(picture) as scratch:
                scratch.write_bytes(picture_of(entry.name, entry.history))
