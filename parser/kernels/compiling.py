"""numba's compiler, which is loaded only when it is needed, with its cache wherever one can be kept."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import FunctionType
from typing import Any

PLAIN = ContextVar("plain", default=False)


@contextmanager
def plain_kernels(wanted: bool = True) -> Iterator[None]:
    """Use the uncompiled reference implementations inside the block.

    For a few words they finish before numba would load.
    """
    token = PLAIN.set(wanted)
    try:
        yield
    finally:
        PLAIN.reset(token)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function with these options of numba."""

    def decorate(function: Callable[..., Any]) -> Any:
        from numba import njit

        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the install nor the user's cache folder can be written to
            return njit(**options)(function)

    return decorate


@cache
def compiled_twin(function: Any, *helpers: Any, **options: Any) -> Any:
    """Return a Python function compiled by numba, together with the `helpers` that it calls."""
    names = function.__globals__ | {helper.__name__: compiled_twin(helper, **options) for helper in helpers}
    return compiled(**options)(FunctionType(function.__code__, names))
