"""Cutting a stream of sentences into the amounts that are parsed at once."""

import queue
import threading
from collections.abc import Iterable, Iterator

from treeshift.parser.sentence import Sentence

CHUNK_WORDS = 20_000  # enough to sort by length, and little enough to keep memory flat
_PAUSE_SECONDS, _AHEAD = 0.05, 1000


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


def with_pauses(sentences: Iterable[Sentence]) -> Iterator[Sentence | None]:
    """The same sentences, with None wherever the next one keeps us waiting."""
    arrived: queue.Queue[Sentence | BaseException] = queue.Queue(_AHEAD)

    def read() -> None:
        try:
            for sentence in sentences:
                arrived.put(sentence)
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=_PAUSE_SECONDS)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item
