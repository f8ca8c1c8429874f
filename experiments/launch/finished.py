"""Finding a run's result under another name, or in another folder."""

from collections import defaultdict
from functools import cache, partial
from pathlib import Path

from treeshift.analysis.records.runs import Run, find_runs, record_in
from treeshift.experiments.runs.rundir import RunDirectory, State
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.runs.steps import met_by
from treeshift.parser.errors import SettingsError


def _stem(name: str) -> str:
    return name.rpartition("-")[0]


class Finished:
    """This lists each folder once. Equivalent runs differ only in their hashes, so few records are read."""

    def __init__(self) -> None:
        self._shelf, self._folder, self._record = cache(_exported), cache(_directories), cache(record_in)

    def find(self, spec: RunSpec) -> tuple[Run, str | None] | None:
        """Return a run that leaves `spec` nothing to do, and `done_in` if that is where it is."""
        stem, done_in = _stem(spec.name), spec.config.done_in
        found: list[tuple[Run, str | None]] = [(r, done_in) for r in self._shelf(done_in)[stem]] if done_in else []
        siblings = [path for path in self._folder(spec.directory.parent)[stem] if path != spec.directory]
        found += [(Run(record, path), None) for path in siblings if (record := self._record(path))]
        found.sort(key=lambda entry: entry[0].name != spec.name)
        for run, shelf in found:
            has_model = partial(RunDirectory(run.path).has_model, verified=False) if shelf is None else lambda: False
            if spec.made(run.record) and met_by(spec, State(run.record, has_model)):
                return run, shelf
        return None


def _exported(folder: str) -> dict[str, list[Run]]:
    path, runs = Path(folder).expanduser(), defaultdict(list)
    if not path.is_dir():
        raise SettingsError(f"done_in: {folder} is not a folder.")
    for run in find_runs(path).runs:
        runs[_stem(run.name)].append(run)
    return runs


def _directories(folder: Path) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for path in sorted(folder.glob("*-seed*")):
        paths[_stem(path.name)].append(path)
    return paths
