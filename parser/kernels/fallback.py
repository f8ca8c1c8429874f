"""A fast GPU path that gives way to its reference implementation if it fails."""

import logging
from collections.abc import Callable
from typing import TypeVar

import torch

log = logging.getLogger(__name__)

T = TypeVar("T")


class FastPath:
    """An optimised function with a fallback, which takes over for good after one failure.

    The optimised function must fail before it changes anything.
    """

    def __init__(self, name: str) -> None:
        self.name, self.failed = name, False

    def __call__(self, fast: Callable[[], T], plain: Callable[[], T]) -> T:
        """Return the result of the optimised function, or of the fallback if the former has ever failed."""
        if not self.failed:
            try:
                return fast()
            except torch.OutOfMemoryError:
                raise  # the batch is tried again in pieces
            except RuntimeError as error:
                self.failed = True
                log.warning(
                    "Warning: %s failed (%s), so the reference implementation takes over.",
                    self.name,
                    str(error).partition("\n")[0],
                )
        return plain()
