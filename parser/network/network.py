"""The whole network: one shared encoder, and its predictors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels import processor
from treeshift.parser.kernels.linear import bfloat16_products
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import sentence_dropout
from treeshift.parser.network.predictors.feats import Feats
from treeshift.parser.network.predictors.lemmas import Lemmas
from treeshift.parser.network.predictors.tags import Upos, Xpos
from treeshift.parser.network.predictors.trees import Trees
from treeshift.parser.network.protocols import Encoder, NetworkPart, Predictor
from treeshift.parser.network.vocabulary import Example, Targets, Vocabulary
from treeshift.parser.scoring import Tally
from treeshift.parser.sentence import Annotation, Sentence
from treeshift.parser.system.devices import exact_float32

PREDICTORS: dict[str, type[Predictor]] = {"trees": Trees, "upos": Upos, "xpos": Xpos, "feats": Feats, "lemmas": Lemmas}
_PARSE_WORDS = {"cpu": 1500, "cuda": 10_000}
# A narrow network's products are so small that the calls cost more than the arithmetic, so it gets larger batches.
_NARROW, _NARROW_PARSE_WORDS = 128, 4000
# Saved weights name the trees' layers without their predictor.
_TREES, _TREE_LAYERS = "predictors.trees.", ("mlps.", "heads.")


def with_outputs(vocabulary: Vocabulary, names: Sequence[str], tasks: Mapping[str, Sequence[Sentence]]) -> Vocabulary:
    """Return the vocabulary with each predictor's output classes for each task."""
    outputs = {
        name: [PREDICTORS[name].inventory(tasks[task], vocabulary) for task in vocabulary.tasks] for name in names
    }
    return replace(vocabulary, outputs=outputs)


class Network(nn.Module):
    """A network has an encoder, and a predictor for each of its vocabulary's outputs."""

    def __init__(self, shape: Architecture, vocabulary: Vocabulary, encoder: Encoder) -> None:
        super().__init__()
        self.shape, self.vocabulary, self.encoder = shape, vocabulary, encoder
        made = {
            name: cast(nn.Module, PREDICTORS[name](encoder.width, shape, vocabulary)) for name in vocabulary.outputs
        }
        self.predictors = cast(Mapping[str, Predictor], nn.ModuleDict(made))
        self.mixed_precision = False
        self.record_fixed()

    def record_fixed(self) -> None:
        """Take the parameters that now need no gradient as those that training never changes."""
        self._fixed = {key: parameter for key, parameter in self.named_parameters() if not parameter.requires_grad}

    @property
    def parts(self) -> list[NetworkPart]:
        """Return the encoder and the predictors."""
        return [self.encoder, *self.predictors.values()]

    @property
    def device(self) -> torch.device:
        """Return the device that its weights are on."""
        return next(self.parameters()).device

    def learners(self) -> list[Tensor]:
        """Return the parameters that training changes."""
        return [parameter for key, parameter in self.named_parameters() if key not in self._fixed]

    def fixed_weights(self) -> dict[str, Tensor]:
        """Return the parameters that training never changes, by their keys."""
        return {key: parameter.detach() for key, parameter in self._fixed.items()}

    def weights(self) -> dict[str, Tensor]:
        """Return the state dict without the frozen weights, under the keys that saved models use."""
        fixed = {parameter.data_ptr() for parameter in self._fixed.values()}
        return {k.removeprefix(_TREES): t for k, t in self.state_dict().items() if t.data_ptr() not in fixed}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Load what `weights` returned. Frozen weights stay as they are, unless they are given too."""
        learned = self.weights()
        state = {key: tensor for key, tensor in self.state_dict().items() if key.removeprefix(_TREES) not in learned}
        for key, tensor in weights.items():
            state[_TREES + key if key.startswith(_TREE_LAYERS) else key] = tensor
        self.load_state_dict(state)

    def optimiser_groups(self) -> dict[str, list[Tensor]]:
        """Return the trainable parameters, grouped by the name of their learning rate."""
        learners = self.learners()
        wanted = set(learners)
        groups = (group for part in self.parts for group in part.optimiser_groups().items())
        named = {name: [parameter for parameter in group if parameter in wanted] for name, group in groups}
        claimed = {parameter for group in named.values() for parameter in group}
        return {"main": [parameter for parameter in learners if parameter not in claimed], **named}

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """Return every predictor's training targets for a sentence."""
        return {
            name: array for each in self.predictors.values() for name, array in each.targets(sentence, task).items()
        }

    def count(self, gold: Sequence[Sentence], system: Sequence[Annotation], task: int) -> list[Tally]:
        """Return each predictor's counts of correct words."""
        return [predictor.count(gold, system, task) for predictor in self.predictors.values()]

    @contextmanager
    def autocast(self) -> Iterator[None]:
        """Compute in the network's precision inside the block.

        On a CPU, an LSTM network rounds only in training. Its scores are then exactly those of its saved model.
        """
        device, has_transformer = self.device.type, bool(self.shape.encoder)
        by_torch = device != "cpu" or (has_transformer and not processor.suits_kernel(bfloat16=True))
        rounds = self.mixed_precision and (device != "cpu" or self.training or has_transformer)
        with (
            torch.autocast(device, torch.bfloat16, rounds and by_torch),
            bfloat16_products(rounds),
            self.exact_float32(),
        ):
            yield

    def exact_float32(self) -> AbstractContextManager[None]:
        """Return a context that disables TF32 in a float32 network. The backward pass needs it too."""
        return exact_float32(not self.mixed_precision) if self.device.type == "cuda" else nullcontext()

    def states(self, batch: Batch) -> Tensor:
        """Return the encoder's vectors, as [tokens, width]."""
        with self.autocast():
            return self.encoder(batch)

    def losses(self, states: Tensor, batch: Batch) -> dict[int, Tensor]:
        """Return for each task in a batch the sum of its predictors' losses, averaged over that task's words."""
        found = {}
        with self.autocast():
            if self.training:
                states = sentence_dropout(states, batch.sentence, len(batch), self.shape.dropout)
            for tokens, own in batch.by_task(states):
                first, *others = (predictor.loss(tokens, own) for predictor in self.predictors.values())
                found[own.layout.task] = sum(others, first) / own.layout.words
        return found

    def loss(self, batch: Batch) -> Tensor:
        """Return the loss of a batch of one task."""
        return self.losses(self.states(batch), batch)[batch.layout.task]

    @torch.no_grad()
    def decode(self, batch: Batch) -> list[Annotation]:
        """Return each sentence's predicted columns, in the batch's order."""
        with self.autocast():
            tokens = self.encoder(batch)
            found = [predictor.decode(tokens, batch) for predictor in self.predictors.values()]
        return [{column: values for each in sentence for column, values in each.items()} for sentence in zip(*found)]


def parsing_batches(examples: Sequence[Example], network: Network) -> list[np.ndarray]:
    """Return batches of indices into `examples`, each with sentences of similar length."""
    words = _PARSE_WORDS[network.device.type]
    if network.shape.is_small and network.shape.lstm_hidden <= _NARROW:
        words = max(words, _NARROW_PARSE_WORDS)
    order = np.argsort([len(example) for example in examples], kind="stable")
    groups = np.cumsum([len(examples[index]) + 1 for index in order]) // words
    return np.split(order, np.flatnonzero(np.diff(groups)) + 1) if len(order) else []


def predict(network: Network, examples: Sequence[Example]) -> list[Annotation]:
    """Annotate one task's examples."""
    was_training = network.training
    network.eval()
    found: dict[int, Annotation] = {}
    for members in parsing_batches(examples, network):
        batch = Batch([examples[index] for index in members], network.device)
        found.update(zip(members[batch.layout.order].tolist(), network.decode(batch)))
    network.train(was_training)
    return [found[index] for index in range(len(examples))]
