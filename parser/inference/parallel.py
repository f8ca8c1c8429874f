"""One input on several cores, with the output in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain
from multiprocessing.connection import wait
from typing import Any

from treeshift.parser.errors import TreeshiftError

_AHEAD = 2  # tasks a worker
_inherited: list[Callable[..., bytes]] = []


def _exit_with_parent() -> None:
    def watch(sentinel: int) -> None:
        wait([sentinel])
        os._exit(1)

    parent = multiprocessing.parent_process()
    assert parent is not None
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, args=(parent.sentinel,), daemon=True).start()


def _start(work: Callable[..., bytes]) -> None:
    _exit_with_parent()
    _inherited.append(work)


def _call(task: tuple[Any, ...]) -> bytes:
    return _inherited[0](*task)


def in_order(work: Callable[..., bytes], tasks: Iterator[tuple[Any, ...]], workers: int) -> Iterator[bytes]:
    """Yield `work(*task)` for each task. The first is done here, so that forked workers share all that it loaded.

    torch must not have used several threads, which do not survive a fork.
    """
    for task in tasks:
        yield work(*task)
        if workers > 1:
            break
    if (second := next(tasks, None)) is None:
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
    waiting: deque[Future[bytes]] = deque()
    try:
        for task in chain([second], tasks):
            waiting.append(pool.submit(_call, task))
            if len(waiting) > _AHEAD * workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    except BrokenProcessPool:
        raise TreeshiftError("A worker was killed, probably for lack of memory. Try fewer --threads.") from None
    finally:
        pool.shutdown(cancel_futures=True)
