"""A vector for each word from its characters."""

import re
import zlib
from array import array
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.linear import Linear
from treeshift.parser.kernels.max_pooling import max_pooled
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch, Layout
from treeshift.parser.network.vocabulary import ROOT, Vocabulary
from treeshift.parser.system.devices import to_device
from treeshift.parser.text.words import normalise

_CHARACTER_DIM = 32
_AFFIX_ROWS = 1 << 14
_REMEMBERED = 1 << 15
_RUNS = re.compile(r"(.)\1\1+")


@lru_cache(maxsize=_REMEMBERED)
def _kind(character: str) -> str:
    """Return the symbol for a character in a word's shape feature."""
    if character.isupper():
        return "A"
    if character.isalpha():
        return "a"
    return "0" if character.isdigit() else character


@lru_cache(maxsize=_REMEMBERED)
def _without_long_runs(shape: str) -> str:
    return _RUNS.sub(r"\1\1", shape)


def affix_rows(form: str) -> list[int]:
    """Return hashes of a word's shape, prefixes and suffixes. Saved models depend on these, so they must not change."""
    lower, shape = normalise(form), _without_long_runs("".join(map(_kind, form[:30])))
    traits = shape, lower[:1], lower[:3], lower[:5], lower[-1:], lower[-2:], lower[-3:], lower[-4:]
    return [zlib.crc32(text.encode("utf-8", "replace"), n) % _AFFIX_ROWS for n, text in enumerate(traits)]


class Spelling(nn.Module):
    """A convolution over characters with max pooling, beside hashed affixes.

    It runs once for each distinct word.
    """

    def __init__(self, vocabulary: Vocabulary, shape: Architecture) -> None:
        super().__init__()
        self.vocabulary, self.window, self.width = vocabulary, shape.char_window, shape.char_dim + shape.affix_dim
        self.characters = nn.Embedding(len(vocabulary.character_index), _CHARACTER_DIM)
        self.filters = Linear(self.window * _CHARACTER_DIM, shape.char_dim)
        self.affixes = (
            nn.EmbeddingBag(_AFFIX_ROWS, shape.affix_dim, mode="sum", sparse=True) if shape.affix_dim else None
        )
        if self.affixes is not None:
            nn.init.normal_(self.affixes.weight, std=shape.embedding_std / 4)
        self._spelling = lru_cache(_REMEMBERED)(self._spell)

    def _spell(self, form: str) -> tuple[bytes, bytes]:
        """Return the numbers of a form's characters and the rows of its affixes, as bytes, which join quickly."""
        form = self.vocabulary.familiar(form)
        before, after = [ROOT] * ((self.window - 3) // 2), [ROOT] * ((self.window - 2) // 2)
        characters = array("q", [*before, *self.vocabulary.spell(form or " "), *after])
        return characters.tobytes(), b"" if self.affixes is None else array("q", affix_rows(form)).tobytes()

    def vectors(self, forms: Collection[str]) -> Tensor:
        """Return a vector for each of these forms, as [forms, width]."""
        device = self.characters.weight.device
        spelled, affix_bytes = zip(*map(self._spelling, forms))
        # A window is so many characters in a row, and its owner is the form that it lies in.
        owners = np.repeat(np.arange(len(spelled)), np.fromiter(map(len, spelled), int) // 8 - (self.window - 1))
        starts = np.arange(len(owners)) + owners * (self.window - 1)
        windows = np.frombuffer(b"".join(spelled), np.int64)[starts[:, None] + np.arange(self.window)]

        responses = self.filters(self.characters(to_device(windows, device)).flatten(1))
        pooled = max_pooled(responses, owners, len(forms))
        if self.affixes is None:
            return pooled
        affixes = to_device(np.frombuffer(bytearray().join(affix_bytes), np.int64).reshape(len(forms), -1), device)
        return torch.cat([pooled, self.affixes(affixes)], 1)

    def forward(self, batch: Batch) -> Tensor:
        """Return each token's spelling, as [tokens, width]."""
        distinct: dict[str, int] = {}
        numbers = [distinct.setdefault(form, len(distinct)) for form in _forms(batch.layout)]
        return self.vectors(distinct).index_select(0, batch.tensor(np.array(numbers)))


def _forms(layout: Layout) -> list[str]:
    return [form for example in layout.examples for form in ("\t", *example.forms)]


class RememberedSpelling(nn.Module):
    """A replacement of `Spelling` for parsing on a CPU, which computes each form's vector only once.

    It computes in float64, so that a vector does not depend on which other forms were new at the time.
    """

    def __init__(self, spelling: Spelling) -> None:
        super().__init__()
        self.plain, self._known = spelling, dict[str, bytes]()
        if isinstance(spelling.filters, nn.Linear):  # in 8 bits, each row is computed exactly
            spelling.characters.double()
            spelling.filters.double()

    def forward(self, batch: Batch) -> Tensor:
        """Return each token's spelling, as [tokens, width]."""
        forms = _forms(batch.layout)
        if len(self._known) >= _REMEMBERED:
            self._known = {}
        known = self._known
        if new := [form for form in dict.fromkeys(forms) if form not in known]:
            vectors = self.plain.vectors(new)
            known.update(zip(new, map(bytes, vectors.detach().float().numpy())))
        rows = bytearray().join(map(known.__getitem__, forms))
        return torch.frombuffer(rows, dtype=torch.float32).view(len(forms), -1)


def remember_spellings(network: nn.Module) -> None:
    """Make a network cache its character-level word vectors, in place. It can then parse, but not train or be saved."""
    for module in list(network.modules()):
        if isinstance(spelling := getattr(module, "spelling", None), Spelling):
            module.spelling = RememberedSpelling(spelling)
