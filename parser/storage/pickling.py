"""A saved model on its way to another process or machine, inside a pickle."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from treeshift.parser.errors import ModelError
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.hub import located
from treeshift.parser.storage.manifest import MANIFEST

MOST_CARRIED = 100_000_000  # bytes


@dataclass(frozen=True)
class ModelPlace:
    """The path and content digest of a loaded model, and optionally its files, for pickling."""

    name: str | Path  # on the hub, or an absolute folder
    contents: str
    folder: Path = field(compare=False)
    files: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, given: str | Path, model: Description) -> "ModelPlace":
        """Describe a model that has just been opened by that name."""
        folder = model.folder.absolute()
        return cls(folder if Path(given).exists() else given, model.contents, folder)

    def carried(self) -> "ModelPlace":
        """Return a copy that holds the model's files, unless they are too large to pickle."""
        if self.files:
            return self
        names = [MANIFEST, *self._still_there(self.folder).checksums]
        if sum((self.folder / name).stat().st_size for name in names) > MOST_CARRIED:
            return self
        return replace(self, files={name: (self.folder / name).read_bytes() for name in names})

    def _still_there(self, folder: Path) -> Description:
        model = Description(folder)
        if model.contents != self.contents:
            raise ModelError(f"The model in {folder} has changed since this parser was loaded. Load it again.")
        return model

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Yield a folder that has the model inside the block."""
        if not self.files:
            yield self._still_there(self.folder if self.folder.exists() else located(self.name)).folder
            return
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in self.files.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)
            yield Path(scratch)
