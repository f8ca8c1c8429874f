"""Choosing where to compute."""

import numpy as np
import torch

from treeshift.parser.errors import SettingsError


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise SettingsError(f"device must be auto, cpu, cuda or cuda:N, got {name!r}.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SettingsError(f"device={name}, but torch sees {torch.cuda.device_count()} GPUs. {_why_no_gpu()}")
    if device.type == "cuda" and not torch.cuda.is_available():
        raise SettingsError(f"device={name}, but torch cannot use the GPU. {_why_no_gpu()}")
    return device


def _why_no_gpu() -> str:
    build = f"CUDA {torch.version.cuda}, which the driver must support" if torch.version.cuda else "the CPU only"
    return f"This torch ({torch.__version__}) is built for {build}. Install another build, or set device=cpu."


def has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    host = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory the copy does not wait for the GPU
        return host.pin_memory().to(device, non_blocking=True)
    return host.to(device)
