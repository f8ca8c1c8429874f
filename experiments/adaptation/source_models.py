"""The model that adaptation starts from: someone's own, or one that an earlier adaptation has trained."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from treeshift.analysis.records.record import Launch, record_text
from treeshift.analysis.records.runs import RESULT, record_in
from treeshift.experiments.data.caches import cache_root
from treeshift.experiments.runs.rundir import COMMAND
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.storage.description import Description, model_folder
from treeshift.parser.storage.hub import is_hub_name, located
from treeshift.parser.storage.manifest import is_whole
from treeshift.parser.system.files import new_folder, write_text

log = logging.getLogger(__name__)

STARTS = "starts"  # within an adapted folder


def model_named(given: str) -> Description | None:
    """Return the model that a source names, or None if it names a treebank."""
    path = Path(given).expanduser()
    if not path.exists():
        is_on_hub = "/" in given and is_hub_name(given) and not path.parent.exists() and ".conll" not in path.name
        return Description(located(given)) if is_on_hub else None
    try:
        folder = model_folder(path)
    except ModelError:
        if (path / "result.json").exists():
            raise
        return None
    return Description(folder)


def _copy_whole(folder: Path, copy: Path, result: str | None = None) -> None:
    """Copy a model or run folder atomically, without its hidden files and command.

    `result` replaces a run's result.json.
    """
    with new_folder(copy) as new:
        shutil.copytree(folder, new, ignore=shutil.ignore_patterns(".*", COMMAND))
        if result:
            write_text(new / RESULT, result)


def own_copy(model: Description, folder: Path) -> Path:
    """Return a copy of a given model within an adapted folder, so that later rounds do not need the original."""
    if folder.resolve().is_relative_to(model.folder.resolve()):
        raise SettingsError(f"{folder} lies in the source's model. Name another folder for adapt to write into.")
    copy = folder / STARTS / model.contents
    if not copy.exists():
        _copy_whole(model.folder, copy)
    return copy


def _in_cache(run: Path) -> Path:
    return cache_root() / "sources" / run.name


def keep_for_other_targets(run: Path) -> None:
    """Copy the source's finished run into the cache."""
    if not _in_cache(run).exists():
        with suppress(OSError):  # a cache that cannot be written is no error
            _copy_whole(run, _in_cache(run))


def take_from_cache(run: Path, inputs: dict[str, Any] | None) -> None:
    """Fill a run's directory from the cache, if another adaptation has trained just this run.

    It gets this adaptation's `inputs`, or none, since the model's card must not name the other one's files.
    """
    cached = _in_cache(run)
    if not run.exists() and (record := record_in(cached)) and is_whole(cached / "model"):
        own = replace(record, launch=Launch(inputs, str(Path.cwd())) if inputs else None)
        _copy_whole(cached, run, record_text(own))
        log.info("Note: the source's model has been trained before, and is taken from the cache.")
