"""File locks that the kernel frees when their holder dies."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from treeshift.parser.errors import SettingsError


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[None]:
    """Hold a lock inside the block, or raise TimeoutError if another process keeps it for `timeout` seconds."""
    # The library's fallback is a lock file, which a killed job on another node would hold for ever.
    lock = FileLock(path, timeout=timeout, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise SettingsError(
            f"{path.parent} is on a file system without flock, so processes could not take turns there. "
            "Choose another folder, or have it mounted with flock."
        ) from None
    try:
        yield
    finally:
        lock.release()
