"""Cutting a stream of sentences into the amounts that are parsed at once."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from treeshift.parser.sentence import Sentence

T = TypeVar("T")
CHUNK_WORDS = 20_000  # enough to sort by length, and little enough to keep memory flat
_PAUSE_SECONDS, _AHEAD = 0.05, 200


def chunks(sentences: Iterable[Sentence | None]) -> Iterator[list[Sentence]]:
    """None ends a chunk early."""
    chunk: list[Sentence] = []
    words = 0
    for sentence in sentences:
        if sentence is not None:
            chunk.append(sentence)
            words += len(sentence)
        if chunk and (sentence is None or words >= CHUNK_WORDS):
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def with_pauses(items: Iterable[T], seconds: float = _PAUSE_SECONDS) -> Iterator[T | None]:
    """Yield the same items, with None wherever the next one keeps us waiting for so long."""
    arrived: queue.Queue[T | BaseException] = queue.Queue(_AHEAD)

    def read() -> None:
        try:
            for item in items:
                arrived.put(item)
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=seconds)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item
