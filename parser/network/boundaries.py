"""A small network that finds tokens, sentences and multiword tokens in a transformer's reading of raw text."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.text.words import composed, plain
from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.tokeniser import SENTENCE
from treeshift.parser.tokeniser.units import GAP, Units

_LAYERS = 8  # the transformer's last ones, which are averaged
_HASHED, _ATOM_WIDTH, _PIECE_WIDTH, _HIDDEN = 1 << 13, 32, 192, 128
_FLAGS = 4
_DROPOUT = 0.3


class Reading(NamedTuple):
    """The boundary classifier's input for one paragraph of atoms (the smallest spans that a token can consist of)."""

    pieces: Tensor  # [pieces, width]: the transformer's vectors
    ends: Tensor  # [atoms, 2]: the subwords in which each atom starts and stops
    atoms: Tensor  # [atoms]: a hash of each
    flags: (
        Tensor  # [atoms, 4]: whether a subword starts with it, one stops with it, a space follows, and it may be joined
    )


def readings(encoder: Pretrained, features: Features, atoms: Atoms) -> list[Reading]:
    """Return the boundary classifier's input for each paragraph that is not empty."""
    units = features.units
    texts = _unit_texts(units)
    offsets = np.append(0, np.cumsum(list(map(len, texts))))
    edges = np.unique(np.append(units.starts[atoms.starts].searchsorted(units.paragraphs), len(atoms.starts))).tolist()
    paragraphs = ["".join(texts[atoms.starts[low] : atoms.stops[high - 1]]) for low, high in pairwise(edges)]
    hashes = (features.keys(atoms.starts, atoms.stops) % _HASHED).astype(int)
    layers = min(_LAYERS, encoder.config.num_hidden_layers)
    found = []
    for (low, high), (piece_stops, vectors) in zip(pairwise(edges), encoder.piece_vectors(paragraphs, layers)):
        if not len(vectors):  # the tokenizer dropped every character
            piece_stops, vectors = np.zeros(1, int), torch.zeros(1, encoder.width, dtype=torch.float16)
        origin = offsets[atoms.starts[low]]
        starts, stops = offsets[atoms.starts[low:high]] - origin, offsets[atoms.stops[low:high]] - origin
        in_order = np.maximum.accumulate(piece_stops)
        ends = np.stack([in_order.searchsorted(starts, "right"), in_order.searchsorted(stops, "right") - 1], 1)
        stops_piece = np.isin(stops, piece_stops)
        ends[:, 1] += ~stops_piece
        spaced = units.kinds[atoms.stops[low:high]] <= GAP
        flags = np.stack(
            [np.append(True, (stops_piece | spaced)[:-1]), stops_piece, spaced, atoms.is_open[low:high]], 1
        )
        arrays = ends.clip(0, len(vectors) - 1), hashes[low:high], flags.astype(np.float32)
        found.append(Reading(vectors, *map(torch.from_numpy, arrays)))
    return found


def _unit_texts(units: Units) -> list[str]:
    """Return each character cluster's text for the transformer, with quotes and white space normalised."""
    spans = zip(units.starts.tolist(), units.stops.tolist(), units.solid.tolist())
    return [composed(plain(units.text[start:stop])) if solid else " " for start, stop, solid in spans]


class Boundaries(nn.Module):
    """A BiLSTM that scores the ends of tokens and sentences from a transformer's vectors.

    With three outputs, it also scores multiword tokens. `trust` scales the outputs against the scores of the linear
    tokeniser. It has a row for each domain, or one for all of them.
    """

    trust: Tensor

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.atoms = nn.Embedding(_HASHED, _ATOM_WIDTH)
        nn.init.normal_(self.atoms.weight, std=0.1)
        self.pieces = nn.Linear(2 * width, _PIECE_WIDTH)
        inputs = _PIECE_WIDTH + _ATOM_WIDTH + _FLAGS
        self.lstm = nn.LSTM(inputs, _HIDDEN, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(nn.Linear(4 * _HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs))
        self.dropout = nn.Dropout(_DROPOUT)
        self.register_buffer("trust", torch.zeros(1, outputs))

    def trust_in(self, domain: int) -> Tensor:
        """Return the weights of the outputs in one domain."""
        return self.trust[domain if len(self.trust) > 1 else 0]

    def narrow_to(self, domain: int) -> None:
        """Use one domain's output weights for all domains."""
        self.trust = self.trust_in(domain)[None]

    def to_bytes(self) -> bytes:
        """Return the network's weights in the safetensors format."""
        return save({key: tensor.half() for key, tensor in self.state_dict().items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Boundaries":
        """Load a network from what `to_bytes` returned."""
        weights = load(content)
        outputs = len(weights["output.2.bias"])
        network = cls(weights["pieces.weight"].shape[1] // 2, outputs)
        weights["trust"] = network.trust = weights["trust"].view(-1, outputs).float()
        network.load_state_dict(weights)
        return network.eval()

    def forward(self, pieces: Tensor, atoms: Tensor, flags: Tensor) -> Tensor:
        """Return the log-odds of each output for each atom, as [rows, atoms, outputs].

        pieces: [rows, atoms, 2, width], the vectors of each atom's first and last subword.
        """
        read = self.pieces(self.dropout(pieces.flatten(2).float())).relu()
        states, _ = self.lstm(torch.cat([self.dropout(torch.cat([read, self.atoms(atoms)], 2)), flags], 2))
        following = nn.functional.pad(states[:, 1:], (0, 0, 0, 1))
        return self.output(self.dropout(torch.cat([states, following], 2)))

    @torch.no_grad()
    def log_odds(self, paragraphs: list[Reading]) -> np.ndarray:
        """Return the outputs for all the atoms of some paragraphs, as [atoms, outputs]."""
        rows = (self(each.pieces[each.ends][None], each.atoms[None], each.flags[None])[0] for each in paragraphs)
        return torch.cat(list(rows)).numpy()


class TransformerScorer:
    """A transformer's boundary scores for a tokeniser. `encoder` loads the model's transformer on demand."""

    def __init__(self, network: Boundaries, encoder: Callable[[], Pretrained], domain: int = 0) -> None:
        self.network, self._encoder, self._domain = network.eval(), encoder, domain

    def scores(self, features: Features, atoms: Atoms, *, sentences: bool) -> np.ndarray | None:
        """Return each atom's weighted outputs. If those that are needed have weight 0, the transformer is not run."""
        trust = self.network.trust_in(self._domain).numpy()
        if not (trust if sentences else np.delete(trust, SENTENCE)).any():
            return None
        return trust * self.network.log_odds(readings(self._encoder(), features, atoms))
