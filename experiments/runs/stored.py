"""Finding the runs that are finished already, in `out_dir` and in `done_in`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache
from pathlib import Path

from treeshift.analysis.records.record import Settings
from treeshift.analysis.records.runs import Run, find_runs, inspect
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser import migrations
from treeshift.parser.errors import SettingsError
from treeshift.parser.storage.description import WITH_MODEL


class StoredRuns:
    """An index of finished runs by their settings. It reads each folder once, and misses runs that finish later."""

    def __init__(self) -> None:
        self._runs_in = cache(lambda directory: inspect(directory)[0])
        self._directories_by_stem = cache(_directories_by_stem)
        self._runs_by_outline = cache(_runs_by_outline)

    def find(self, spec: RunSpec) -> Run | None:
        """Return the finished run with these settings, if there is one."""
        if found := next(self._in_out_dir(spec), None):
            return found
        if not spec.config.done_in:
            return None
        alike = self._runs_by_outline(spec.config.done_in)[_outline(Settings.of(spec.settings))]
        return next((run for run in alike if spec.is_recorded_by(run.record)), None)

    def find_with_model(self, spec: RunSpec, *, verified: bool) -> Run | None:
        """Return the finished run in `out_dir` with these settings and a saved model.

        `verified` also checks the model's checksums.
        """
        return next(
            (run for run in self._in_out_dir(spec) if RunDirectory(run.path).has_model(verified=verified)), None
        )

    def may_have(self, spec: RunSpec) -> bool:
        """Return False if a quick check of directory names shows that no stored run can match."""
        return bool(spec.config.done_in) or any(path != spec.directory for path in self._directories(spec))

    def is_begun(self, spec: RunSpec) -> bool:
        """Return whether a run with these settings has a result or a state to resume from, under any of its names."""
        places = (spec.directory.with_name(name) for name in (spec.name, *spec.earlier_names()))
        return any(RunDirectory(place).resume.exists() for place in places) or bool(self.find(spec))

    def free_directory(self, spec: RunSpec) -> Path:
        """Return the directory to train a run in.

        A finished run is never changed, so retraining it for its model uses a second one.
        """
        return with_model(spec.directory) if self._runs_in(spec.directory) else spec.directory

    def _in_out_dir(self, spec: RunSpec) -> Iterator[Run]:
        for directory in self._directories(spec):
            yield from (run for run in self._runs_in(directory) if spec.is_recorded_by(run.record))

    def _directories(self, spec: RunSpec) -> Iterator[Path]:
        """Yield a run's own directory, and then those whose names differ from it only in the hash."""
        yield spec.directory
        by_stem = self._directories_by_stem(spec.directory.parent)
        runs = (spec, spec.training_run)
        stems = [*(_stem(run.name) for run in runs), *(migrations.earlier_stem(r.name, r.settings) for r in runs)]
        for stem in dict.fromkeys(stems):
            yield from (directory for directory in by_stem[stem] if directory != spec.directory)


def with_model(directory: Path) -> Path:
    """Return the directory in which a finished run is trained again for its model."""
    return directory.with_name(directory.name + WITH_MODEL)


def _stem(name: str) -> str:
    return name.rpartition("-")[0]


def _directories_by_stem(folder: Path) -> dict[str, list[Path]]:
    directories = defaultdict(list)
    for path in sorted(folder.glob("*-seed*")):
        directories[_stem(path.name)].append(path)
    return directories


def _outline(settings: Settings) -> Hashable:
    """Return a few settings that tell most runs apart, so that few records need a full comparison."""
    sizes = tuple((dataset.name, dataset.size) for dataset in settings.data.values())
    return settings.seed, settings.w, settings.mu, settings.method.name, sizes


def _runs_by_outline(folder: str) -> dict[Hashable, list[Run]]:
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise SettingsError(f"done_in: {folder} is not a folder.")
    runs = defaultdict(list)
    for run in find_runs(path).runs:
        runs[_outline(run.record.settings)].append(run)
    return runs
