"""A stack of bidirectional LSTM layers, with dropout masks shared across a sentence."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from treeshift.parser.kernels.compiling import PLAIN
from treeshift.parser.kernels.fallback import FastPath
from treeshift.parser.kernels.lstm_gpu import chunked_layer
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import dropout_mask, sentence_dropout

CUDNN = FastPath("cuDNN's LSTM")


class Layer(nn.Module):
    """A bidirectional LSTM layer, which uses the fastest implementation for its device."""

    def __init__(self, width: int, hidden: int, init: str, forget_bias: float = 0.0) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, hidden, bidirectional=True)
        for name, parameter in self.lstm.named_parameters():
            if "bias" in name:
                nn.init.zeros_(parameter)
                if "_ih_" in name:
                    nn.init.constant_(parameter[hidden : 2 * hidden], forget_bias)
            elif init == "orthogonal":
                nn.init.orthogonal_(parameter)

    def forward(self, inputs: Tensor, sizes: list[int], masks: Tensor | None) -> Tensor:
        """Return the states of both directions, as [tokens, 2 * hidden].

        inputs: [tokens, width], with all first tokens before all second ones.
        sizes: how many sentences reach each position.
        masks: [2, sentences, hidden], the dropout on the recurrent state.
        """
        weights = list(self.lstm.parameters())
        if inputs.device.type == "cpu" and not PLAIN.get():
            from treeshift.parser.kernels.lstm_cpu import CpuLayer

            masks = torch.ones(2, sizes[0], self.lstm.hidden_size) if masks is None else masks
            with torch.autocast("cpu", enabled=False):
                return CpuLayer.apply(inputs.float(), masks.float(), sizes, *weights)
        if masks is not None:  # cuDNN has no recurrent dropout
            return chunked_layer(inputs, masks, sizes, weights)
        if inputs.device.type == "cpu":
            return self._by_torch(inputs, sizes)
        return CUDNN(
            lambda: self._by_torch(inputs, sizes),
            lambda: chunked_layer(inputs, inputs.new_ones(2, sizes[0], self.lstm.hidden_size), sizes, weights),
        )

    def _by_torch(self, inputs: Tensor, sizes: list[int]) -> Tensor:
        with torch.autocast(inputs.device.type, enabled=False):  # autocast would give cuDNN float16
            return self.lstm(PackedSequence(inputs.float(), torch.tensor(sizes)))[0].data


class BiLSTM(nn.Module):
    """A stack of bidirectional LSTM layers."""

    def __init__(self, width: int, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.width = 2 * shape.lstm_hidden
        widths = [width] + [self.width] * (shape.lstm_layers - 1)
        self.layers = nn.ModuleList(
            Layer(inputs, shape.lstm_hidden, shape.init, shape.forget_bias) for inputs in widths
        )

    def forward(self, tokens: Tensor, batch: Batch) -> Tensor:
        """Map [tokens, width] to [tokens, 2 * hidden]."""
        shape, sentences = self.shape, len(batch)
        by_position = np.argsort(batch.layout.position, kind="stable")  # the layers take all first tokens first
        pack = batch.tensor(by_position)
        unpack = batch.tensor(np.argsort(by_position))
        tokens = tokens.index_select(0, pack)
        sentence = batch.sentence.index_select(0, pack)
        for depth, layer in enumerate(self.layers):
            masks, given = None, tokens
            if self.training:
                rate = shape.dropout if depth else shape.input_dropout
                tokens = sentence_dropout(tokens, sentence, sentences, rate)
                if shape.recurrent_dropout:
                    masks = dropout_mask(tokens, (2, sentences, shape.lstm_hidden), shape.recurrent_dropout)
            tokens = layer(tokens, batch.layout.step_sizes, masks)
            if shape.residual and depth:
                tokens = tokens + given
        return tokens.index_select(0, unpack)
