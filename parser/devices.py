"""Choosing where to compute."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from treeshift.parser.errors import SettingsError

log = logging.getLogger(__name__)

_FIRST_PROCESS = os.getpid()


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


@cache
def usable_gpus() -> list[int]:
    """Return the numbers of the GPUs that work, and say why each other one is passed over."""
    usable = []
    for index in range(torch.cuda.device_count()):
        if fault := gpu_fault(index):
            log.warning("GPU %d cannot be used (%s), so it is passed over. %s", index, fault, _build())
        else:
            usable.append(index)
    return usable


def pick_device(name: str = "auto") -> torch.device:
    """Return the device of that name. `auto` is the first GPU that works, or else the CPU."""
    if name == "auto":
        gpus = usable_gpus()
        return torch.device("cuda", gpus[0]) if gpus else torch.device("cpu")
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
    if fault := gpu_fault(device.index or 0):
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


def avoid_threads_after_fork() -> None:
    """Keep a forked process to one thread. OpenMP hangs there if the parent has used several."""
    if os.getpid() != _FIRST_PROCESS and torch.get_num_threads() > 1:
        torch.set_num_threads(1)
