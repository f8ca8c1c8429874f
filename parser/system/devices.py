"""Choosing where to compute."""

import json
import logging
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from treeshift.parser.errors import SettingsError

log = logging.getLogger(__name__)

_FIRST_PROCESS = os.getpid()
_gpu_processes: set[int] = set()  # this one, or one that it was forked from, if it has picked a GPU


@cache
def gpu_fault(index: int) -> str | None:
    """Run a real kernel on a GPU, and return why that failed, if it did.

    torch counts cards whose driver is too old, and calls a card available though it has no kernels for it.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the error says the same
            square = torch.ones(2, 2, device=torch.device("cuda", index))
            (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return None


class GpuCheck(NamedTuple):
    """What a test of one GPU found."""

    fault: str | None
    has_bfloat16: bool


def probe_gpu(index: int) -> GpuCheck:
    """Test a GPU in this process."""
    fault = gpu_fault(index)
    return GpuCheck(fault, not fault and has_bfloat16(torch.device("cuda", index)))


@cache
def probe_gpus() -> list[GpuCheck]:
    """Test every GPU in a child process.

    A CUDA context in this process would block workers from a card in exclusive mode.
    """
    if not torch.cuda.device_count():
        return []
    code = (
        f"import json, torch; from {__name__} import probe_gpu; "
        "print(json.dumps([probe_gpu(index) for index in range(torch.cuda.device_count())]))"
    )
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)
    if done.returncode:
        return [GpuCheck(f"testing it ended with status {done.returncode}", False)] * torch.cuda.device_count()
    return [GpuCheck(*found) for found in json.loads(done.stdout.splitlines()[-1])]


@cache
def usable_gpus() -> list[int]:
    """Return the numbers of the GPUs that work, and say why each other one is passed over. This starts no CUDA."""
    return [index for index, probe in enumerate(probe_gpus()) if _is_usable(index, probe.fault)]


def _is_usable(index: int, fault: str | None) -> bool:
    if fault:
        log.warning("GPU %d cannot be used (%s), so it is passed over. %s", index, fault, _build())
    return not fault


def pick_device(name: str = "auto") -> torch.device:
    """Return the device on which this process is to compute. `auto` is the first GPU that works, or else the CPU."""
    if name == "auto":
        count = 0 if is_forked_from_gpu() else torch.cuda.device_count()
        index = next((index for index in range(count) if _is_usable(index, gpu_fault(index))), None)
        device = torch.device("cpu") if index is None else torch.device("cuda", index)
    else:
        device = _checked(name, gpu_fault)
    if device.type == "cuda":
        _gpu_processes.add(os.getpid())
    return device


def require_usable(name: str) -> torch.device:
    """Return the device that a worker would pick, without starting CUDA in this process."""
    if name != "auto":
        return _checked(name, lambda index: probe_gpus()[index].fault)
    return torch.device("cuda", usable_gpus()[0]) if usable_gpus() else torch.device("cpu")


def is_forked_from_gpu() -> bool:
    """Return whether this process was forked from one that had started CUDA, which it then cannot use."""
    return bool(_gpu_processes - {os.getpid()}) or torch.cuda._is_in_bad_fork()


def _checked(name: str, fault_of: Callable[[int], str | None]) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise SettingsError(f"device must be auto, cpu, cuda or cuda:N, got {name!r}.")
    if device.type == "cpu":
        return device
    remedy = f"{_build()} Install another build, or set device=cpu."
    if (device.index or 0) >= torch.cuda.device_count():
        raise SettingsError(f"device={name}, but torch sees {torch.cuda.device_count()} GPUs. {remedy}")
    if fault := fault_of(device.index or 0):
        raise SettingsError(f"device={name}, but torch cannot use the GPU ({fault}). {remedy}")
    return device


def _build() -> str:
    build = f"CUDA {torch.version.cuda}, which the driver must support" if torch.version.cuda else "the CPU only"
    return f"This torch ({torch.__version__}) is built for {build}."


def has_bfloat16(device: torch.device) -> bool:
    """Return whether a device is a GPU that computes in bfloat16."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Return an array as a tensor on a device."""
    host = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory the copy does not wait for the GPU
        return host.pin_memory().to(device, non_blocking=True)
    return host.to(device)


@contextmanager
def one_thread(wanted: bool = True) -> Iterator[None]:
    """Compute on a single thread inside the block, if that is `wanted`."""
    before = torch.get_num_threads()
    if not wanted or before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def exact_float32(wanted: bool) -> Iterator[None]:
    """Keep cuDNN from rounding float32 to TF32 inside the block, as its LSTM does by default, if that is `wanted`."""
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = before and not wanted
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


def avoid_threads_after_fork() -> None:
    """Keep a forked process to one thread. OpenMP hangs there if the parent has used several."""
    if os.getpid() != _FIRST_PROCESS and torch.get_num_threads() > 1:
        torch.set_num_threads(1)
