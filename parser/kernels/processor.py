"""What this CPU multiplies matrices with. Its features decide, and never a timing, so that a run is repeatable."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def _features() -> set[str]:
    """Return the CPU's vendor, family number and flags, where Linux lists them."""
    with suppress(OSError):
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        return set(" ".join(re.findall(r"^(?:vendor_id|cpu family|flags)\s*:(.*)", first_core, re.MULTILINE)).split())
    return set()


def suits_kernel(*, bfloat16: bool) -> bool:
    """Return whether our compiled product beats torch's. On AMD processors, torch's MKL leaves AVX-512 unused."""
    return {"AuthenticAMD", "avx512_bf16" if bfloat16 else "avx512f"} <= _features()


def has_fast_bfloat16() -> bool:
    """Return whether products are faster in bfloat16 than in float32. On Intel processors that takes AMX units."""
    return suits_kernel(bfloat16=True) or "amx_bf16" in _features()


def splits_avx512() -> bool:
    """Return whether AVX-512 instructions run as two 256-bit halves, as on AMD's Zen 4, which is family 25."""
    return {"AuthenticAMD", "25"} <= _features()
