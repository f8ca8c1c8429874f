"""Remembering what the thousands of runs of a sweep have in common."""

import pickle
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_MOST_ENTRIES = 4096
_caches: list[dict[bytes, Any]] = []


def clear() -> None:
    """Empty every cache, as is needed when the code of a user's component may have changed."""
    for results in _caches:
        results.clear()


def cached_by_value(function: Callable[P, T]) -> Callable[P, T]:
    """Cache a function whose arguments are configs or dictionaries, which `functools.cache` cannot hash.

    Callers share its results, and must not change them.
    """
    results: dict[bytes, T] = {}
    _caches.append(results)

    @wraps(function)
    def cached(*arguments: P.args, **options: P.kwargs) -> T:
        key = pickle.dumps((arguments, options))
        if key not in results:
            if len(results) >= _MOST_ENTRIES:
                results.clear()
            results[key] = function(*arguments, **options)
        return results[key]

    return cached
