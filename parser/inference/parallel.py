"""Work on several cores, with the results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from multiprocessing.connection import wait
from typing import Any, TypeVar

from treeshift.parser.errors import TreeshiftError

_AHEAD = 2  # tasks a worker
T = TypeVar("T")
R = TypeVar("R")
_inherited: list[Callable[[Any], Any]] = []


def _exit_with_parent() -> None:
    def watch(sentinel: int) -> None:
        wait([sentinel])
        os._exit(1)

    parent = multiprocessing.parent_process()
    assert parent is not None
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, args=(parent.sentinel,), daemon=True).start()


def _start(work: Callable[[Any], Any]) -> None:
    _exit_with_parent()
    _inherited.append(work)


def _call(task: Any) -> Any:
    return _inherited[0](task)


def in_order(work: Callable[[T], R], tasks: Iterator[T], workers: int) -> Iterator[R]:
    """Yield `work(task)` for each task. Workers are forked, so they share the models that are loaded.

    torch must not have used several threads, which do not survive a fork.
    """
    first_two = list(islice(tasks, 2)) if workers > 1 else []
    if len(first_two) < 2:
        yield from map(work, chain(first_two, tasks))
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
    waiting: deque[Future[R]] = deque()
    try:
        for task in chain(first_two, tasks):
            waiting.append(pool.submit(_call, task))
            while len(waiting) > _AHEAD * workers or (waiting and waiting[0].done()):
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    except BrokenProcessPool:
        raise TreeshiftError("A worker was killed, probably for lack of memory. Try fewer --threads.") from None
    finally:
        pool.shutdown(cancel_futures=True)
