"""A vector for each word from its characters."""

import re
import zlib
from functools import lru_cache

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Arrays, Batch, Layout
from treeshift.parser.vocabulary import ROOT, Vocabulary, normalise

_CHARACTER_DIM = 32
_AFFIX_ROWS = 1 << 14
_REMEMBERED = 1 << 15
_RUNS = re.compile(r"(.)\1\1+")


@lru_cache(maxsize=_REMEMBERED)
def affix_rows(form: str) -> np.ndarray:
    """Hashes of a word's shape, starts and ends. Saved models rest on these, so they must not change."""
    lower = normalise(form)
    shape = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in form[:30])
    traits = [
        _RUNS.sub(r"\1\1", shape),
        *(lower[:size] for size in (1, 3, 5)),
        *(lower[-size:] for size in range(1, 5)),
    ]
    return np.array([zlib.crc32(text.encode(errors="replace"), n) % _AFFIX_ROWS for n, text in enumerate(traits)])


class Spelling(nn.Module):
    """A convolution over characters with max pooling, and hashed affixes; once per distinct word in a batch."""

    def __init__(self, vocabulary: Vocabulary, shape: Architecture) -> None:
        super().__init__()
        self.vocabulary, self.window, self.width = vocabulary, shape.char_window, shape.char_dim + shape.affix_dim
        self.characters = nn.Embedding(len(vocabulary.character_index), _CHARACTER_DIM)
        nn.init.normal_(self.characters.weight)  # a second draw, on which every seed's later ones rest
        self.filters = nn.Linear(self.window * _CHARACTER_DIM, shape.char_dim)
        self.affixes = nn.Embedding(_AFFIX_ROWS, shape.affix_dim, sparse=True) if shape.affix_dim else None
        if self.affixes is not None:
            nn.init.normal_(self.affixes.weight, std=shape.embedding_std / 4)
        self._windows = lru_cache(_REMEMBERED)(self._spell)

    def _spell(self, form: str) -> np.ndarray:
        """[characters, window]"""
        before, after = [ROOT] * ((self.window - 3) // 2), [ROOT] * ((self.window - 2) // 2)
        return sliding_window_view(np.array([*before, *self.vocabulary.spell(form or " "), *after]), self.window).copy()

    def arrays(self, layout: Layout) -> Arrays:
        distinct: dict[str, int] = {}
        tokens = [distinct.setdefault(f, len(distinct)) for e in layout.examples for f in ("\t", *e.forms)]
        windows = list(map(self._windows, distinct))
        owners = np.repeat(np.arange(len(windows)), list(map(len, windows)))
        arrays = {"spellings": np.array(tokens), "windows": np.concatenate(windows), "window_owners": owners}
        return arrays if self.affixes is None else arrays | {"affixes": np.array(list(map(affix_rows, distinct)))}

    def forward(self, batch: Batch) -> Tensor:
        responses = self.filters(self.characters(batch["windows"]).flatten(1))
        index, distinct = batch["window_owners"][:, None].expand_as(responses), batch.arrays["window_owners"][-1] + 1
        pooled = responses.new_zeros(distinct, responses.shape[1])  # the zeros act as a ReLU
        pooled = pooled.scatter_reduce(0, index, responses, "amax")
        if self.affixes is not None:
            pooled = torch.cat([pooled, self.affixes(batch["affixes"]).sum(1)], 1)
        return pooled.index_select(0, batch["spellings"])
