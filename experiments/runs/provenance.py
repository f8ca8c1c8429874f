"""Where a run is launched from: the part of its config that names its data, and the state of the user's project."""

import subprocess
from pathlib import Path
from typing import Any

from treeshift.analysis.records.record import Launch

DATA_KEYS = (
    *("pairing", "size", "small_size", "subset", "domain", "fold", "folds", "folds_dir", "leak", "data_dir"),
    *("skip_bad", "extra_roots", "partial", "drop_copies", "hold_out", "init", "teacher"),
    *("unlabelled", "unlabelled_format", "unlabelled_size"),
)


def without_nulls(value: Any) -> Any:
    """Return a config without its keys that are null."""
    if not isinstance(value, dict):
        return value
    return {key: without_nulls(item) for key, item in value.items() if item is not None}


def inputs_of(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config values that a run's settings lose, namely file paths and unresolved `auto` values."""
    inputs = {key: config.get(key) for key in DATA_KEYS}
    inputs["embedding"] = {"model": config["embedding"].get("model")}
    inputs["recipe"] = {"select_by": config["recipe"].get("select_by")}
    return without_nulls(inputs)


def project_state() -> Launch:
    """Return the current folder, with its git commit if it lies in a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=True
        ).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return Launch({}, str(Path.cwd()))
    commit = next((line.split()[-1] for line in lines if line.startswith("# branch.oid") and "(" not in line), None)
    return Launch({}, str(Path.cwd()), commit, dirty=any(not line.startswith("#") for line in lines))
