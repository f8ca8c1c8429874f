"""Cutting a stream of sentences into the amounts that are parsed at once."""

from collections.abc import Iterable, Iterator

from treeshift.parser.sentence import Sentence

CHUNK_WORDS = 25_000  # enough to sort by length, and little enough to keep memory flat


def chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Yield the sentences in lists of about CHUNK_WORDS words."""
    chunk: list[Sentence] = []
    words = 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence)
        if words >= CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
