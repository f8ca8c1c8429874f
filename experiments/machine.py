"""Facts about this machine and this process."""

import ctypes
import os
import platform
import re
import resource
import sys
import timeit
from contextlib import suppress
from functools import cache
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # malloc.h
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MOST_THREADS = 8  # these networks' products are too small to gain from more


def cores() -> int:
    """Return the cores that this process may use, within a container's quota."""
    from joblib import cpu_count  # it imports NumPy, which most commands do without

    return cpu_count()


def _control_groups(controller: str, root: Path, membership: Path) -> list[Path]:
    """Return the folders of this process's control groups and of their parents."""
    folders = [root, root / controller]
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                folders += [root / controllers / each for each in (group, *group.parents)]
    return folders


def memory(root: Path = _GROUPS, membership: Path = _MEMBERSHIP) -> int:
    """Return the bytes of memory that this process may use, within the limit of a container or a Slurm job."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _control_groups("memory", root, membership):
        for name in ("memory.max", "memory.limit_in_bytes"):  # versions 2 and 1
            with suppress(OSError, ValueError):
                limits.append(int((folder / name).read_text()))
    return min(limits)


def thread_share(workers: int) -> int:
    """Return the threads for each of `workers` processes, within OMP_NUM_THREADS if that is set."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    most = int(limit) if limit.isdigit() else _MOST_THREADS
    return max(1, min(most, cores() // workers))


def _field(path: str, pattern: str) -> str | None:
    with suppress(OSError):
        if found := re.search(pattern, Path(path).read_text()):
            return found.group(1)
    return None


def processor() -> str:
    """Return the name of the processor's model."""
    return _field("/proc/cpuinfo", r"model name\s*: (.*)") or platform.processor() or platform.machine()


def peak_memory() -> int:
    """Return the most bytes that have been resident. On Linux, that counts from `reset_peak_memory`."""
    if kibibytes := _field("/proc/self/status", r"VmHWM:\s*(\d+)"):
        return 1024 * int(kibibytes)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def reset_peak_memory() -> None:
    """Start counting the peak of memory anew, where the system allows that."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def keep_freed_memory() -> None:
    """Keep glibc from returning each large tensor to the kernel, only to fault it back in for the next batch."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2000 << 20)


def return_freed_memory() -> None:
    """Have glibc return the free pages of a fragmented heap, which tensors of other sizes could not reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def matrix_rate() -> float:
    """Measure one core's floating-point operations a second, in float32 products too small for a BLAS's threads."""
    import numpy as np

    squares = np.ones((40, 64, 64), np.float32)
    seconds = min(timeit.repeat(lambda: squares @ squares, number=1, repeat=50))
    return 2 * squares.size * 64 / seconds
