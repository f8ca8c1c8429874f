"""All that a tokeniser has learned, and its file."""

import json
import zlib
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from treeshift.parser import migrations
from treeshift.parser.tokeniser.atoms import Habits
from treeshift.parser.tokeniser.features import VERSION
from treeshift.parser.tokeniser.lexicon import Lexicon
from treeshift.parser.tokeniser.linear import Weights
from treeshift.parser.tokeniser.multiwords import Rule

_TABLES: dict[str, type[NamedTuple]] = {
    **dict.fromkeys(("tokens", "sentences", "words", "pieces"), Weights),
    **dict.fromkeys(("token_lexicon", "piece_lexicon", "word_lexicon"), Lexicon),
}


@dataclass(frozen=True, kw_only=True)
class TokeniserWeights:
    """All that a tokeniser has learned, for all its domains."""

    habits: Habits
    tokens: Weights  # for where tokens end
    sentences: Weights  # for where sentences end
    rules: dict[str, list[Rule]]  # by the forms that were divided in training
    words: Weights  # for which rule divides a token
    pieces: Weights  # for where words end within a token, in a language that strings them together freely
    token_lexicon: Lexicon
    piece_lexicon: Lexicon
    word_lexicon: Lexicon  # for the rules; it counts the different tokens that each word was in
    version: int = VERSION  # of the features

    def to_bytes(self) -> bytes:
        """Return the weights as they are stored in a model's folder."""
        arrays = {f"{name}.{key}": array for name in _TABLES for key, array in getattr(self, name)._asdict().items()}
        plain = {"rules": self.rules, "habits": asdict(self.habits), "version": self.version}
        arrays["plain"] = np.frombuffer(json.dumps(plain, sort_keys=True).encode(), np.uint8)
        return zlib.compress(save(arrays))

    @classmethod
    def from_bytes(cls, content: bytes) -> "TokeniserWeights":
        """Read what `to_bytes` returned, or raise zlib.error if that is damaged."""
        arrays = load(zlib.decompress(content))
        plain = migrations.current_tokeniser(json.loads(arrays["plain"].tobytes()), asdict(Habits.with_any_spaces()))
        empty = np.zeros(0, np.int32)
        tables = {
            name: kind._make(arrays.get(f"{name}.{key}", empty) for key in kind._fields)
            for name, kind in _TABLES.items()
        }
        rules = {form: list(map(tuple, found)) for form, found in plain["rules"].items()}
        return cls(habits=Habits(**plain["habits"]), rules=rules, version=plain["version"], **tables)  # type: ignore[arg-type]
