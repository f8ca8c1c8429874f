"""Keeping down the kernels of oneDNN, which compiles one for each shape of an 8-bit or bfloat16 product."""

import os

_KERNELS_KEPT = 256  # a few for each shape of a matrix; the default of 1,024 holds about 900 MB and gains no speed


def keep_few_kernels() -> None:
    """Limit the size of oneDNN's kernel cache. This must be called before oneDNN compiles its first kernel."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_KERNELS_KEPT))


def rounded_up(rows: int, least_step: int, steps_to_double: int) -> int:
    """Round a number of rows up to one of a few sizes."""
    last_power_of_two = (1 << rows.bit_length()) // 2
    step = max(least_step, last_power_of_two // steps_to_double)
    return rows + -rows % step
