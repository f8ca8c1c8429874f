"""Which library multiplies float32 matrices on a CPU.

torch's default, MKL, leaves AVX-512 unused on AMD processors, where oneDNN is twice as fast. The only switch that
sends float32 products to oneDNN is the one that *allows* it to round to bfloat16. It does so only with Intel's
AMX units, and a probe checks that it does not here.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import torch

_LEAST_WIDTH = 320  # of the encoder; below it, compiling a kernel for each new shape costs what the kernel saves
_KERNELS_KEPT = 256  # a few for each shape of a matrix; the default of 1,024 holds about 900 MB and gains no speed


def fastest_products(device: torch.device, width: int) -> AbstractContextManager[None]:
    """Return a context in which to compute a network of that width."""
    if device.type == "cpu" and width >= _LEAST_WIDTH and onednn_is_better():
        return through_onednn()
    return nullcontext()


@contextmanager
def through_onednn() -> Iterator[None]:
    """Send float32 products to oneDNN inside the block."""
    settings = cast(Any, torch.backends.mkldnn).matmul
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before


@cache
def onednn_is_better() -> bool:
    """Return whether to use oneDNN. The hardware decides and never a timing, so that a run gives one result twice."""
    if not (_amd_with_avx512() and torch.backends.mkl.is_available() and hasattr(torch.backends.mkldnn, "matmul")):
        return False
    keep_few_kernels()
    with through_onednn():
        return products_are_exact()


def keep_few_kernels() -> None:
    """Limit the kernels that oneDNN remembers. It reads the limit when it compiles its first."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_KERNELS_KEPT))


def rounded_up(rows: int, least_step: int, steps_to_double: int) -> int:
    """Round a number of rows up to one of a few sizes, since oneDNN compiles a kernel for each number."""
    last_power_of_two = (1 << rows.bit_length()) // 2
    step = max(least_step, last_power_of_two // steps_to_double)
    return rows + -rows % step


def products_are_exact() -> bool:
    """Return whether a product keeps a bit that float32 has and bfloat16 lacks."""
    fine = torch.full((256, 256), 1 + 2**-12)
    return torch.equal(fine @ torch.eye(256), fine)


def _amd_with_avx512() -> bool:
    with suppress(OSError):
        return (
            torch.backends.cpu.get_cpu_capability() == "AVX512" and "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
        )
    return False
