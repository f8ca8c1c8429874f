"""Rough costs of runs that have not been trained: their arithmetic, and the work around it.

The constants were fitted to profiles on one x86 core. `benchmarks sweeps --only estimates` checks them.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from treeshift.experiments.data.hub import encoder_size
from treeshift.experiments.data.parts import Part
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser.kernels import processor
from treeshift.parser.network.architecture import MAX_LAYER_CACHE_BYTES

_LABELS, _CLASSES = 45, 200
_PIECES_PER_WORD = 1.6
_KERNEL_GAIN, _SPLIT_KERNEL_GAIN = 1.7, 0.7  # over `machine.matrix_rate`, with 512-bit and with 256-bit units
_BFLOAT16_GAIN, _EIGHT_BIT_GAIN = 2.0, 2.2  # over float32
STARTUP_SECONDS = 5  # of a launch and its first worker
_RUN_SECONDS, _UPDATE_SECONDS = 0.15, 1.5e-3
_WORD_SECONDS, _COLUMN_SECONDS = 16e-6, 5e-6  # a training word's time outside products; a further column or spelling
_PARSING_SHARE = 0.25  # of those two, for a word that is only parsed
_USUAL_SLANTED_UPDATES = 1400  # where the second paper's runs stop
_PREDICTION_BYTES_PER_WORD = 75
_PROCESS_BYTES = 0.5e9  # Python with torch and transformers
_HEAP_OVERHEAD = 1.3  # temporary tensors and fragmentation
_ACTIVATIONS = 18  # the vectors that a transformer layer keeps for each subword


def _encoder(spec: RunSpec) -> tuple[float, int, float]:
    """Return the transformer's layers that are run, their width, and one layer's multiplications for a word."""
    embedding = spec.config.embedding
    layers, width, _ = encoder_size(str(embedding.model)) if embedding.transformer else (0, 0, 0)
    return layers * embedding.depth, width, 12 * width**2 * _PIECES_PER_WORD


def _transformer(spec: RunSpec) -> float:
    """Return a fine-tuned transformer's multiplications per word and pass.

    A frozen layer counts a third, having no backward pass. One with LoRA counts two, as its weights need no gradient.
    """
    layers, _, each = _encoder(spec)
    tuned = min(layers, spec.recipe.tuned_layers or layers)
    return (tuned * (2 if spec.lora_rank else 3) + layers - tuned) / 3 * each


def multiplications(spec: RunSpec) -> float:
    """Return the multiplications for one word in one forward pass."""
    sizes: Any = spec.start.shape if spec.start else spec.recipe
    if spec.config.embedding.transformer == "finetuned":
        encoder, width = 0.0, _encoder(spec)[1]
    else:
        encoder, width = _bilstm(spec, sizes)
    if spec.config.tunes_transformer:
        encoder += _transformer(spec)
    roles = 2 * width * (sizes.arc_dim + sizes.label_dim)
    taggers = (len(spec.config.predict.outputs) - 1) * sizes.tagger_dim * (width + _CLASSES)
    return encoder + roles + taggers + sizes.arc_dim**2 + _LABELS * sizes.label_dim**2


def _bilstm(spec: RunSpec, sizes: Any) -> tuple[float, int]:
    """Return the BiLSTM's multiplications for one word, and the width of its output."""
    embedding = spec.config.embedding
    inputs = sizes.word_dim
    projection = 0
    if spec.tag_column:
        inputs += sizes.tag_dim
    if embedding.characters:
        inputs += sizes.char_dim + sizes.affix_dim
    if embedding.transformer == "frozen":
        inputs += sizes.frozen_dim
        projection = sizes.frozen_dim * _encoder(spec)[1]
    hidden = sizes.lstm_hidden
    width = 2 * hidden
    gates = 8 * hidden * (inputs + (sizes.lstm_layers - 1) * width + sizes.lstm_layers * hidden)
    return gates + projection, width + inputs if sizes.skip else width


def feature_seconds(specs: Iterable[RunSpec], matrix_rate: float) -> float:
    """Return the time for the frozen features of these runs, if none is cached. Runs on one treebank share them."""
    costs: dict[tuple[Any, ...], float] = {}
    for spec in (spec for spec in specs if spec.config.embedding.transformer and not spec.config.tunes_transformer):
        embedding, (layers, _, layer) = spec.config.embedding, _encoder(spec)
        each = 2 * layers * layer / (_EIGHT_BIT_GAIN if embedding.rounded else 1)
        for part in spec.parts:
            key = (embedding.model, embedding.depth, embedding.pooling, part.name)
            costs[key] = max(costs.get(key, 0), each * (part.words + sum(map(len, (*part.dev, *part.test)))))
    return sum(costs.values()) / _float32_rate(matrix_rate)


def _float32_rate(matrix_rate: float) -> float:
    if not processor.suits_kernel(bfloat16=False):
        return matrix_rate
    return matrix_rate * (_SPLIT_KERNEL_GAIN if processor.splits_avx512() else _KERNEL_GAIN)


def _length(spec: RunSpec) -> tuple[float, float, float]:
    """Return a run's expected updates, the words in each, and its evaluations."""
    recipe, words = spec.recipe, sum(part.words for part in spec.parts)
    assert recipe.batch_size and recipe.epochs
    per_update = {
        "words": recipe.batch_size,
        "sentences": recipe.batch_size * words / sum(len(part.train) for part in spec.parts),
        "buckets": words / (recipe.buckets * len(spec.tasks)),
    }[recipe.batching]
    per_update = min(per_update, words)
    limit, epoch = spec.config.max_updates, words / per_update
    if recipe.schedule == "trapezoid":
        updates = limit or recipe.updates or recipe.epochs * epoch
    else:
        usual = _USUAL_SLANTED_UPDATES if recipe.schedule == "slanted" else 1.5 * recipe.epochs * epoch
        updates = min(usual, limit or usual)
    interval = recipe.evaluate_every or (max(10, updates / recipe.evaluations) if recipe.evaluations else epoch)
    return updates, per_update, math.ceil(updates / interval)


def core_seconds(spec: RunSpec, matrix_rate: float) -> float:
    """Return the time to train and score a run on one core. An update is three passes, and parsing is one."""
    updates, per_update, evaluations = _length(spec)
    config = spec.config
    rounds = spec.settings["precision"] == "bf16" and processor.has_fast_bfloat16()
    one_pass = 2 * multiplications(spec) / _float32_rate(matrix_rate)
    rounded_pass = one_pass / (_BFLOAT16_GAIN if rounds else 1)
    overhead = _WORD_SECONDS + _COLUMN_SECONDS * (len(config.predict.outputs) - 1 + config.embedding.characters)
    training = updates * (_UPDATE_SECONDS + per_update * (3 * rounded_pass + overhead))

    dev, test = (sum(_words(target.part, split) for target in spec.targets) for split in ("dev", "test"))
    parsed = evaluations * dev + 1.5 * (dev + test)  # the joint checkpoint is often another
    parsing = parsed * ((rounded_pass if config.tunes_transformer else one_pass) + _PARSING_SHARE * overhead)
    return _RUN_SECONDS + training + parsing


@lru_cache(maxsize=1024)
def _words(part: Part, split: str) -> int:
    return sum(map(len, getattr(part, split)))


def _checkpoints(spec: RunSpec) -> int:
    return len({target.selected_on for target in spec.targets})


def _tuned_model_bytes(spec: RunSpec) -> float:
    """Return the size of a fine-tuned transformer on disk. Frozen weights are stored once for all checkpoints."""
    size = encoder_size(str(spec.config.embedding.model))
    layers, layer = size.layers * spec.config.embedding.depth, 12 * size.width**2
    whole = size.pieces * size.width + layers * layer
    learning = min(layers, spec.recipe.tuned_layers) * layer if spec.recipe.tuned_layers else whole
    return 4 * (whole + learning * (_checkpoints(spec) - 1))


def disk_bytes(spec: RunSpec, *, with_model: bool) -> float:
    """Return the size of a run's directory."""
    sentences = sum(len(target.part.dev) + len(target.part.test) for target in spec.targets)
    size = 30e3 + 20 * sentences * _PREDICTION_BYTES_PER_WORD
    if with_model and spec.config.tunes_transformer:
        size += _tuned_model_bytes(spec)
    elif with_model:
        rows = min(20_000, sum(part.words for part in spec.parts) / 12)
        size += 4 * (multiplications(spec) + rows * spec.recipe.word_dim) * _checkpoints(spec)
    return size


def peak_memory(spec: RunSpec) -> float:
    """Return an estimate of the bytes that fine-tuning a transformer takes on a CPU; or 0 for any other run.

    A layer that learns has its weights, gradients, two Adam moments, any moving average, and each best checkpoint.
    With LoRA, it has only its weights. Either way, it keeps a batch's activations for the backward pass.
    """
    if spec.scored_on or not spec.config.tunes_transformer:
        return 0
    embedding = spec.config.embedding
    size = encoder_size(str(embedding.model))
    kept, per_layer = int(embedding.depth * size.layers), 12 * size.width**2
    tuned = min(spec.recipe.tuned_layers or kept, kept)
    copies = 0 if spec.lora_rank else 3 + bool(spec.recipe.averaging) + max(1, _checkpoints(spec))
    activations = _length(spec)[1] * _PIECES_PER_WORD * _ACTIVATIONS * size.width
    tensors = 4 * (size.pieces * size.width + kept * per_layer + tuned * (copies * per_layer + activations))
    pieces = _PIECES_PER_WORD * sum(part.words + _words(part, "dev") for part in spec.parts)
    cached = pieces * size.width * (2 if spec.settings["precision"] == "bf16" else 4) if tuned < kept else 0
    return _PROCESS_BYTES + _HEAP_OVERHEAD * tensors + min(cached, MAX_LAYER_CACHE_BYTES)
