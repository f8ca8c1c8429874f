"""Repeating a run from its record, after checking that its code and its data are still the same."""

import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from treeshift.analysis.records.record import Record
from treeshift.experiments.config import components
from treeshift.experiments.config.overrides import key_of, names_a_path
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.planning import Plan
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.repeating import built_in_classes, changed, launch_of, out_dir_of, overrides_of
from treeshift.experiments.runs.rundir import CODE
from treeshift.experiments.runs.states import Entry
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.plugins import user_code
from treeshift.parser.plugins.trust import CODE_DIGEST, is_trusted, targets_in


def rerun(entry: Entry, changes: Sequence[str], *, trust: Sequence[str], config_dir: str | None, sweep: bool) -> None:
    """Train a run's settings with some changes. `trust` names the modules that its record may import."""
    if entry.run:
        settings, launch = entry.run.record.settings.whole, launch_of(entry.run)
    elif entry.plan:
        settings, launch = entry.plan.settings, entry.plan.launch
    else:
        raise DataError(f"{entry.name} has not recorded its settings. Repeat the command that launched it.")
    recorded = overrides_of(settings, launch)
    own = [*([] if entry.is_exported else out_dir_of(entry.path)), *([f"trust=[{','.join(trust)}]"] if trust else [])]
    lines = changed([*recorded, *own], changes)
    command = shlex.join(["treeshift-train", *lines])
    with open_session(recorded) as session:
        targets = {target for point in session.points() for target in targets_in(point.config)}
    with ExitStack() as stack:
        session = stack.enter_context(open_session(lines, config_dir=config_dir, task=task))
        targets &= {target for point in session.points() for target in targets_in(point.config)}
        _require_trust(entry, targets - set(built_in_classes().values()), trust)
        if modules := _changed_modules(settings, targets):
            if entry.is_exported or not all(is_trusted(module, trust) for module in modules):
                raise _code_error(entry, modules, command)
            stack.enter_context(_kept_code(entry.path / CODE))
            if modules := _changed_modules(settings, targets):
                raise DataError(f"{entry.path / CODE} does not hold the {modules[0]} that this run was trained with.")
        plan = session.plan(sweep=sweep)
        if plan.missing:
            raise DataError("\n".join([*plan.missing, *_needed_files(entry)]))
        plan.require_sound()
        names_files = any(names_a_path(key_of(line)) and line.startswith("pairing") for line in changes)
        if entry.run and (entry.is_exported or not names_files):
            _require_same_data(entry.run.record, plan, command)
        session.run(sweep=sweep)


def _require_trust(entry: Entry, targets: set[str], trust: Sequence[str]) -> None:
    """Raise if a run imports a module that needs `--trust`.

    A run directory may import the user's own project without it.
    """
    for target in sorted(targets):
        module = target.rpartition(".")[0]
        is_own = not entry.is_exported and not target.startswith("treeshift.") and not user_code.is_installed(module)
        if not (is_own or is_trusted(module, trust)):
            raise SettingsError(
                f"{entry.name} needs {target}, and nothing has been imported. To allow it, add --trust {module}."
            )


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield from [value] if CODE_DIGEST in value else (node for item in value.values() for node in _nodes(item))


def _changed_modules(settings: dict[str, Any], targets: set[str]) -> list[str]:
    """Return the user's modules that are missing, or whose code is not what the run recorded."""
    components.use_sources({})
    nodes = (node for node in _nodes(settings) if targets.intersection(targets_in(node)))
    stale = (node for node in nodes if components.code_digest(node) != node[CODE_DIGEST])
    return sorted({module for node in stale for module in components.sources_in(node)})


def _code_error(entry: Entry, modules: Sequence[str], command: str) -> DataError:
    lines = [
        f"The module {', '.join(modules)} is missing here, or differs from the one that this run was trained with."
    ]
    if not entry.is_exported:
        lines.append(f"To use the code in {entry.path / CODE}, add {' '.join(f'--trust {m}' for m in modules)}.")
    return DataError("\n".join([*lines, "To train a new run with the code that you have:", command]))


@contextmanager
def _kept_code(folder: Path) -> Iterator[None]:
    """Import the user's modules from a run's `code/`, which has each one in a file of its dotted name."""
    modules = {path.stem: path for path in folder.glob("*.py")}
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in modules.items():
            is_package = any(other.startswith(f"{name}.") for other in modules)
            copy = Path(scratch, *name.split("."), *["__init__"] * is_package).with_suffix(".py")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
        sys.path.insert(0, scratch)
        try:
            yield
        finally:
            sys.path.remove(scratch)


def _needed_files(entry: Entry) -> Iterator[str]:
    if entry.run:
        yield "The run had these files. Say where they are with overrides such as pairing.small.train=FILE."
        for name, origin in entry.run.record.origins.items():
            for split, file in origin.files.items():
                yield f"  {name}, {split}: {file.sentences:,} sentences, checksum {file.checksum[:12]}"


def _require_same_data(record: Record, plan: Plan, command: str) -> None:
    datasets = (dataset for planned in plan.runs for dataset in planned.spec.pairing.datasets.values())
    for name, origin in (entry for dataset in datasets for entry in dataset.origins.items()):
        before = record.origins[name].files if name in record.origins else {}
        for split in (split for split in origin.files if split in before):
            then, now = before[split], origin.files[split]
            if then.checksum != now.checksum:
                raise DataError(
                    f"{now.path or name} is not the {split} file of {name} that this run was trained with: it has "
                    f"{now.sentences:,} sentences and checksum {now.checksum[:12]}, where the run had "
                    f"{then.sentences:,} and {then.checksum[:12]}.\nTo train a new run on it:\n{command}"
                )
