"""File locks that the kernel frees when their holder dies."""

import errno
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from treeshift.parser.errors import SettingsError

log = logging.getLogger(__name__)

_LOCAL_LOCKS = ("localflock", "local_lock=flock", "local_lock=all", "nolock")  # of Lustre, and of NFS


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


def is_held(path: Path) -> bool:
    """Return whether some process holds a lock."""
    if not path.exists():
        return False
    try:
        with locked(path, timeout=0):
            return False
    except TimeoutError:
        return True
    except (OSError, SettingsError):  # a directory that we may only read
        return False


@contextmanager
def locked_in_turn(path: Path, waiting: str) -> Iterator[None]:
    """Hold a lock inside the block. If another process has it, log the message `waiting` and wait."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, timeout=0))
        except TimeoutError:
            log.info("%s", waiting)
            stack.enter_context(locked(path))
        yield


def require_cluster_wide_locks(folder: Path, mounts: Path = Path("/proc/self/mounts")) -> None:
    """Raise if a network file system is mounted so that a lock succeeds, but holds only on one node."""
    options: list[str] = []
    depth, real = -1, folder.resolve()
    for line in mounts.read_text(errors="replace").splitlines() if mounts.exists() else ():
        _, escaped, _, listed, *_ = line.split()
        point = Path(escaped.replace("\\040", " "))
        if real.is_relative_to(point) and len(point.parts) >= depth:
            options, depth = listed.split(","), len(point.parts)
    if local := next((option for option in options if option in _LOCAL_LOCKS), None):
        raise SettingsError(
            f"{folder} is mounted with {local}, so a lock there does not exclude other nodes, and two jobs could write "
            "one run. Choose an out_dir on another file system, or have this one mounted with flock."
        )
