"""Words to subwords, in windows that fit a transformer, so that every word gets a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

_DEFAULT_WINDOW = 512


@dataclass(frozen=True)
class Window:
    """Subword ids with their special tokens. `owners` gives each subword's word, or -1 if it is only context.

    Words count within the sentence. 0 is the root, whose vector is that of the first special token.
    """

    ids: list[int]
    owners: list[int]


class SubwordSplitter:
    """A wrapper of a transformer's tokenizer, which splits words into subwords.

    `pooling` says which subwords stand for a word: "mean" for all, "first", or "ends" for the first and the last.
    """

    def __init__(self, tokenizer: Any, config: Any, pooling: str = "mean") -> None:
        self.tokenizer, self.pooling = tokenizer, pooling
        bare = tokenizer("a", add_special_tokens=False)["input_ids"]
        framed = tokenizer("a")["input_ids"]
        at = next(i for i in range(len(framed)) if framed[i : i + len(bare)] == bare)
        self.prefix, self.suffix = framed[:at], framed[at + len(bare) :]
        unknown = tokenizer.unk_token_id
        self.unknown = bare[0] if unknown is None else unknown
        positions = max(0, getattr(config, "max_position_embeddings", None) or 0) or _DEFAULT_WINDOW  # XLNet says -1
        stated = tokenizer.model_max_length
        limit = min(stated, positions)
        if stated > positions and "roberta" in config.model_type:
            limit -= 2  # RoBERTa keeps two positions for itself, which only its tokenizer's limit admits
        self.room = min(limit, _DEFAULT_WINDOW) - len(self.prefix) - len(self.suffix)
        self._known: dict[str, list[int]] = {}

    def pieces(self, forms: Sequence[str]) -> list[list[int]]:
        """Return each word's subwords. A word that gives none, such as a zero-width space, gets the unknown subword."""
        if len(self._known) > 200_000:
            self._known.clear()
        if new := list(set(forms) - self._known.keys()):
            # The space tells byte-level tokenizers that a word starts here; others ignore it.
            encoded = self.tokenizer([" " + form for form in new], add_special_tokens=False, verbose=False)
            self._known.update((form, ids or [self.unknown]) for form, ids in zip(new, encoded["input_ids"]))
        return [self._known[form] for form in forms]

    def _owners(self, token: int, pieces: int) -> list[int]:
        if self.pooling == "mean" or pieces == 1:
            return [token] * pieces
        return [token, *[-1] * (pieces - 2), token if self.pooling == "ends" else -1]

    def windows(self, forms: Sequence[str], most: int | None = None) -> list[Window]:
        """Return a sentence as overlapping windows.

        Each subword's vector is taken from the window where it has most context.

        most: how many of a word's subwords are read.
        """
        words = [pieces[:most] for pieces in self.pieces(forms)]
        ids = [piece for word in words for piece in word]
        owners = [owner for token, word in enumerate(words, 1) for owner in self._owners(token, len(word))]
        return self.framed(ids, owners, self.room, self.room - max(1, self.room // 2), root=0)

    def framed(self, ids: list[int], owners: Sequence[int], size: int, overlap: int, *, root: int) -> list[Window]:
        """Cut subwords into windows of at most `size`, with special tokens.

        The first special token is assigned to word `root`.
        """
        size = min(size, self.room)
        last = max(0, len(ids) - size)
        starts = [*range(0, last, max(1, size // 2, size - overlap)), last]
        edges = [0, *((start + size + after) // 2 for start, after in pairwise(starts)), len(ids)]
        windows = []
        for start, low, high in zip(starts, edges, edges[1:]):
            span = range(start, min(len(ids), start + size))
            front = [root if start == 0 and n == 0 else -1 for n in range(len(self.prefix))]
            owned = [owners[piece] if low <= piece < high else -1 for piece in span]
            windows.append(
                Window(
                    [*self.prefix, *ids[span.start : span.stop], *self.suffix],
                    [*front, *owned, *[-1] * len(self.suffix)],
                )
            )
        return windows
