"""Any Hugging Face encoder, run over words with next to no padding."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from treeshift.parser.errors import ModelError
from treeshift.parser.kernels.compiling import plain_kernels
from treeshift.parser.kernels.eight_bits import quantise_transformer
from treeshift.parser.kernels.linear import Linear
from treeshift.parser.network.dropout import Dropout
from treeshift.parser.network.encoders.loading import load_encoder, one_line, save_tokenizer
from treeshift.parser.network.encoders.lower_layers import LowerLayers
from treeshift.parser.network.encoders.subwords import SubwordSplitter, Window
from treeshift.parser.system.devices import to_device

log = logging.getLogger(__name__)

Rows = list[list[Window]]  # windows that share a row of the model's input
_FASTER_LAYERS: dict[type, type] = {nn.Linear: Linear, nn.Dropout: Dropout}  # subclasses with the same state
_PART_SLACK = 0.75  # a length-sorted part ends where a window is this much shorter than its first
_MOST_ROUNDING_ERROR = 0.3  # as a share of a word vector's length
_MOST_UNEVEN = 10  # a layer's longest word vector, over its median one
_ROUNDING_SAMPLE = ("The parser reads a few words , and then it stops .", "Perché no ? 42 Straßen , unheard-of !")
_TEXT_WINDOW, _TEXT_OVERLAP, _WINDOWS_AT_ONCE = 160, 32, 64  # untokenised text is read in windows of so many subwords
_CALL_PIECES = 768  # at once on a CPU, so that a layer's activations stay in its cache


class _Pieces(NamedTuple):
    """Some sentences' subwords, laid out for one or more calls of the transformer."""

    shapes: list[tuple[int, ...]]  # the rows and the length of each call
    cells: Tensor  # [3, cells]: the tables of all calls, end to end
    real: Tensor  # [pieces]: the cells that are not padding
    owners: Tensor  # [pieces]: the token that each belongs to, or a spare last one
    counts: Tensor  # [tokens + 1]: how many subwords each token has


class Pretrained(nn.Module):
    """A Hugging Face transformer that gives a vector for each word."""

    def __init__(
        self,
        source: str | Path,
        *,
        weights: bool = True,
        layers: int = 1,
        depth: float = 1,
        pooling: str = "mean",
        revision: str | None = None,
    ) -> None:
        super().__init__()
        config, self.tokenizer, model = load_encoder(source, weights=weights, depth=depth, revision=revision)
        self.model = model.get_encoder() if hasattr(model, "decoder") or config.is_encoder_decoder else model
        self.by_length = False  # only windows of one length share a call, so that none is padded or packed
        self._tuned: list[nn.Module] = []
        self.lower: LowerLayers | None = None
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None
        try:
            self.config, self.width = config, config.hidden_size
            self.splitter = SubwordSplitter(self.tokenizer, config, pooling)
            self.eval()
            self.first_position = None if _attends_locally(config.to_dict()) else self._probe_packing()
            with torch.no_grad():
                self.vectors([("one", "two", "three", "four"), ("five",)], layers)
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)}"
            raise ModelError(
                f"The encoder {source} ({config.model_type}) gives no vectors for plain words: {cause}"
            ) from None
        for module in self.model.modules():
            module.__class__ = _FASTER_LAYERS.get(type(module), type(module))
        if self.first_position is None:
            log.info("%s does not support sequence packing; using length-sorted batches.", source)

    def tune_top(self, layers: int) -> None:
        """Fine-tune only the top layers. The other layers and the embeddings are frozen, and have no dropout."""
        self.model.get_input_embeddings().requires_grad_(False)
        for name, stack in self.model.named_modules():
            # Layers that share their weights are in no such list. They cannot be told apart, so all of them learn.
            if isinstance(stack, nn.ModuleList) and len(stack) == self.config.num_hidden_layers:
                self.model.requires_grad_(False)
                self._tuned = [layer.requires_grad_(True) for layer in stack[-layers:]]
                if layers < len(stack):
                    self.lower = LowerLayers(self.model, name, len(stack) - layers)
                return

    def train(self, mode: bool = True) -> Self:
        """Switch dropout on or off. The layers that do not learn never have any."""
        super().train(mode)
        if self._tuned:
            self.model.eval()
        for layer in self._tuned:
            layer.train(mode)
        return self

    def save_description(self, folder: Path) -> None:
        """Write its config and its tokenizer, which is everything but the weights."""
        self.config.save_pretrained(folder)
        save_tokenizer(self.tokenizer, folder)

    @torch.no_grad()
    def quantise(self, layers: int) -> bool:
        """Quantise the transformer to 8 bits if it stays accurate, and return whether it was quantised.

        It does not if a word moves too far in any of the last `layers`. Nor does it if some words have huge vectors,
        as in ModernBERT: rounding then changes which words those are, though seldom in a small sample.
        """
        sentences = [text.split() for text in _ROUNDING_SAMPLE]
        exact = self.vectors(sentences, max(layers, getattr(self.config, "num_hidden_layers", 1)))
        lengths = exact.norm(dim=2).clamp(min=1e-12)
        even = (lengths.amax(1) <= _MOST_UNEVEN * lengths.median(1).values).all()
        originals = quantise_transformer(self.model)
        with plain_kernels():  # these few words do not need the compiler
            quantised = self.vectors(sentences, layers)
        errors = (quantised - exact[-layers:]).norm(dim=2) / lengths[-layers:]
        if even and errors.max() <= _MOST_ROUNDING_ERROR:
            return True
        for name, layer in originals.items():
            self.model.set_submodule(name, layer)
        log.info("8 bits would change this transformer's vectors too much, so it runs in float32.")
        return False

    @torch.no_grad()
    def _probe_packing(self) -> int | None:
        """Return the first position id with which several sentences can share a row without changing their vectors."""
        windows = [self.splitter.windows(text.split())[0] for text in ("one two three four", "five six")]
        apart = torch.cat([self._run(torch.from_numpy(self._table([[window]])), None, 1)[0] for window in windows])
        for first in (0, (self.tokenizer.pad_token_id or 0) + 1):
            try:
                packed = self._run(torch.from_numpy(self._table([windows])), first, 1)[0]
            except (TypeError, ValueError, RuntimeError, IndexError, AssertionError):
                continue
            if packed.shape == apart.shape and torch.allclose(packed, apart, atol=2e-4):
                return first
        return None

    def arrange(self, windows: Sequence[Window]) -> list[Rows]:
        """Group windows into calls of the model. For inference on a CPU the calls are small, which bounds memory."""
        groups = self._grouped(sorted(windows, key=lambda window: -len(window.ids)))
        if torch.is_grad_enabled() or not next(self.parameters()).is_cpu:
            return groups
        calls = []
        for rows in groups:
            pieces = sum(len(window.ids) for row in rows for window in row)
            count = min(len(rows), math.ceil(pieces / _CALL_PIECES))
            calls += [rows[start::count] for start in range(count)]
        return calls

    def _grouped(self, ordered: Sequence[Window]) -> list[Rows]:
        """Lay out windows, longest first, in groups of rows that need little padding."""
        if self.by_length:
            return [[[window] for window in group] for _, group in groupby(ordered, lambda window: len(window.ids))]
        if self.first_position is None:
            parts: list[Rows] = []
            for window in ordered:
                if not parts or len(window.ids) < _PART_SLACK * len(parts[-1][0][0].ids):
                    parts.append([])
                parts[-1].append([window])
            return parts
        # As many rows as the longest window allows, each window going to the emptiest.
        total = sum(len(window.ids) for window in ordered)
        rows: Rows = [[] for _ in range(total // max(len(ordered[0].ids), 64) or 1)]
        filled = [0] * len(rows)
        for window in ordered:
            emptiest = filled.index(min(filled))
            rows[emptiest].append(window)
            filled[emptiest] += len(window.ids)
        if max(filled) > 512:  # some models size their buffers by the row
            return [[[window]] for window in ordered]
        return [rows]

    def _pieces(self, sentences: Sequence[Sequence[str]], most: int | None) -> _Pieces:
        windows, tokens = [], 0
        for forms in sentences:
            for window in self.splitter.windows(forms, most):
                windows.append(Window(window.ids, [-1 if o < 0 else o + tokens for o in window.owners]))
            tokens += len(forms) + 1
        calls = self.arrange(windows)
        tables = [self._table(rows) for rows in calls]
        pieces = np.concatenate([table.reshape(3, -1) for table in tables], 1)
        owners = np.array([owner for rows in calls for row in rows for w in row for owner in w.owners])
        owners[owners < 0] = tokens  # a spare slot, cut off in the end
        counts = np.bincount(owners, minlength=tokens + 1).clip(min=1).astype(np.float32)
        device = next(self.parameters()).device
        return _Pieces(
            shapes=[table.shape[1:] for table in tables],
            cells=to_device(pieces, device),
            real=to_device(np.flatnonzero(pieces[1]), device),
            owners=to_device(owners, device),
            counts=to_device(counts, device),
        )

    def _table(self, rows: Rows) -> np.ndarray:
        """Return [3, rows, length]: the subword ids, window numbers in the row (0 for padding), and position ids."""
        table = np.zeros((3, len(rows), max(sum(len(window.ids) for window in row) for row in rows)), int)
        table[0] = self.tokenizer.pad_token_id or 0
        for number, row in enumerate(rows):
            at = 0
            for segment, window in enumerate(row, 1):
                size = len(window.ids)
                table[:, number, at : at + size] = window.ids, [segment] * size, range(size)
                at += size
        return table

    def _run(self, table: Tensor, first_position: int | None, layers: int) -> Tensor:
        """Return the last layers for a table of subwords, as [layers, cells, width]."""
        ids, segments, positions = table
        inputs = {"input_ids": ids, "attention_mask": (segments > 0).long()}
        if first_position is not None and not self.by_length:
            apart = segments[:, None, :, None] != segments[:, None, None, :]
            inputs |= {"attention_mask": apart * -1e9, "position_ids": positions + first_position}
        lower = self.lower.reading(table) if self.lower else nullcontext()
        with lower, _attention_for_any_shape(table.device):
            output = self.model(**inputs, output_hidden_states=layers > 1)
        states = torch.stack(output.hidden_states[-layers:]) if layers > 1 else output.last_hidden_state[None]
        return states.flatten(1, 2)

    @torch.no_grad()
    def piece_vectors(self, texts: Sequence[str], layers: int) -> list[tuple[np.ndarray, Tensor]]:
        """Read untokenised texts. Return for each where its subwords stop, and their vectors as [pieces, width].

        A vector is the mean of the last layers. The tokenizer must be a fast one, which knows its subwords' places.
        """
        encoded = self.tokenizer(list(texts), add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        windows, total = [], 0
        for ids in encoded["input_ids"]:
            windows += self.splitter.framed(ids, range(total, total + len(ids)), _TEXT_WINDOW, _TEXT_OVERLAP, root=-1)
            total += len(ids)
        device = next(self.parameters()).device
        vectors = torch.zeros(total + 1, self.width, dtype=torch.float16)  # the last row takes what no subword owns
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            for rows in self.arrange(windows[first : first + _WINDOWS_AT_ONCE]):
                table = self._table(rows)
                states = self._run(to_device(table, device), self.first_position, layers).mean(0).cpu()
                owners = [owner for row in rows for window in row for owner in window.owners]
                vectors[owners] = nn.functional.layer_norm(states[table[1].ravel() > 0], [self.width]).half()
        stops = [np.array([stop for _, stop in spans], int) for spans in encoded["offset_mapping"]]
        return list(zip(stops, vectors[:-1].split(list(map(len, stops)))))

    def vectors(self, sentences: Sequence[Sequence[str]], layers: int = 1, most: int | None = None) -> Tensor:
        """Return the mean of each word's subwords in the last layers, as [layers, tokens, width].

        A root gets the vector of the first special token, or zeros. `most` caps a word's subwords.
        """
        pieces = self._pieces(sentences, most)
        tables = pieces.cells.split([math.prod(shape) for shape in pieces.shapes], 1)
        calls = [
            self._run(table.unflatten(1, shape), self.first_position, layers)
            for table, shape in zip(tables, pieces.shapes)
        ]
        pooled = []
        for layer in range(len(calls[0])):  # torch gathers and adds rows quickly only along the first axis
            states = torch.cat([call[layer] for call in calls]).index_select(0, pieces.real).float()
            sums = states.new_zeros(len(pieces.counts), self.width).index_add_(0, pieces.owners, states)
            pooled.append(sums[:-1] / pieces.counts[:-1, None])
        return torch.stack(pooled)


def _attention_for_any_shape(device: torch.device) -> AbstractContextManager[None]:
    """Disable cuDNN's attention, which torch prefers on some GPUs, but which replans for each batch shape."""
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(backends) if device.type == "cuda" else nullcontext()


def _attends_locally(config: Mapping[str, Any]) -> bool:
    """Return whether attention has a window, which the mask of a packed row would replace."""
    kinds = config.get("layer_types") or ()
    return bool(config.get("local_attention") or config.get("sliding_window") or "sliding_attention" in kinds)


def transformer_in(network: nn.Module) -> Pretrained:
    """Return the transformer of a network that fine-tunes one."""
    return next(module for module in network.modules() if isinstance(module, Pretrained))
