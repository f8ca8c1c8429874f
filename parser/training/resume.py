"""What a run keeps on disk so that it can continue after being killed."""

import logging
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from treeshift.parser.system.files import replacing

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]
_QUICK_SECONDS, _COST_SHARE = 0.2, 0.1


class ResumeStore:
    """The store has one state file, replaced atomically, and a file for each best checkpoint that it names."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved_at = self._cost = 0.0

    def _weights_file(self, update: int) -> Path:
        return self.folder / f"best-{update}.pt"

    def save(self, state: dict[str, Any], checkpoints: Mapping[int, Weights]) -> None:
        """Write the state and its checkpoints, unless saving has lately taken too much of the time."""
        started = time.monotonic()
        if self._cost > _QUICK_SECONDS and self._cost > _COST_SHARE * (started - self._saved_at):
            return  # a large model on a fast GPU would otherwise spend most of its time saving
        for update, weights in checkpoints.items():
            if not self._weights_file(update).exists():
                _write(self._weights_file(update), weights)
        _write(self.folder / "state.pt", {**state, "checkpoints": list(checkpoints)})
        self._keep_only(checkpoints)
        self._saved_at = time.monotonic()
        self._cost = self._saved_at - started

    def load(self) -> tuple[dict[str, Any], dict[int, Weights]] | None:
        """Return the state and its checkpoints, or None if there is none that can be read."""
        found = None
        try:
            state = _read(self.folder / "state.pt")
            found = state, {update: _read(self._weights_file(update)) for update in state["checkpoints"]}
        except Exception as error:  # each layer of the file has errors of its own
            if (self.folder / "state.pt").exists():
                log.warning("The resume state is unreadable (%s); starting from the beginning.", error)
        self._keep_only(found[1] if found else {})
        return found

    def _keep_only(self, checkpoints: Mapping[int, Weights]) -> None:
        for stale in set(self.folder.glob("best-*.pt")) - set(map(self._weights_file, checkpoints)):
            stale.unlink()


def _write(path: Path, value: Any) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(value, file)
        except RuntimeError as error:  # torch reports a full disk as a position mismatch
            raise error.__context__ or error from None


def _read(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if member := archive.testzip():  # torch writes checksums, and does not read them
            raise ValueError(f"{path.name} is damaged at {member}")
    return torch.load(path, map_location="cpu", weights_only=True)
