"""From a run's spec to the objects that train it."""

import math
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.experiments import machine
from treeshift.experiments.config import components, plug_ins
from treeshift.experiments.config.models import teachers_of
from treeshift.experiments.data.hub import hub_revision
from treeshift.experiments.data.parts import UNLABELLED
from treeshift.experiments.display import file_size
from treeshift.experiments.runs.estimates import peak_memory
from treeshift.experiments.runs.inputs import Inputs, cache_of, exact_probe, features_of, model_of
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.runs.teaching import labelled
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.kernels.onednn import keep_few_kernels
from treeshift.parser.network import lora
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.encoders.frozen import fingerprint
from treeshift.parser.network.encoders.layer_mix import LayerMix
from treeshift.parser.network.lower_layer_cache import remember_lower_layers
from treeshift.parser.network.network import Network, with_outputs
from treeshift.parser.network.vocabulary import Example, Vocabulary
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.privacy import without_private_text
from treeshift.parser.storage.saved_model import SavedModel, build_network
from treeshift.parser.storage.warm_start import extended, inherit
from treeshift.parser.system.devices import has_bfloat16, pick_device
from treeshift.parser.training import batching, dry_run, schedules
from treeshift.parser.training.auxiliary import NO_TASK, AuxiliaryLosses, Setup, own_random_numbers
from treeshift.parser.training.optimizer import AdamSettings
from treeshift.parser.training.resume import ResumeStore
from treeshift.parser.training.sampling import Epoch, Pool, Sampler, Shuffled
from treeshift.parser.training.trainer import DevSet, Trainer, TrainingSettings
from treeshift.parser.training.weighting import Fixed, Weighting

_LEAST_BETWEEN_EVALUATIONS = 10
_EPOCHS_WORTH_REMEMBERING = 2


def assemble(spec: RunSpec, device: torch.device, resume_in: Path | None = None) -> tuple[Trainer, Inputs]:
    """Return a run's trainer, and the `Inputs` that encode further sentences for its network."""
    sentences = _sentences(spec, device)
    pool, sampler = _pool(spec, sentences), _sampler(spec)
    dry_run.check_sampler(sampler, pool)
    drawable = np.flatnonzero(sampler.drawable(pool)).tolist()
    tasks, domains = pool.tasks.tolist(), pool.domains.tolist()
    by_task = {name: [sentences[i] for i in drawable if tasks[i] == n] for n, name in enumerate(spec.tasks)}
    vocabulary = Vocabulary.build(
        by_task,
        domains=[part.name for part in spec.parts],
        tag_column=spec.tag_column,
        subtypes=spec.recipe.subtypes,
    )
    vocabulary = with_outputs(vocabulary, spec.config.predict.outputs, by_task)
    if spec.start:
        vocabulary = extended(vocabulary, spec.start.vocabulary, spec.start.route)
    vocabulary = without_private_text(vocabulary)
    inputs = Inputs(spec, vocabulary, device)
    examples = {i: vocabulary.encode(sentences[i], tasks[i], domains[i]) for i in drawable}
    inputs.prepare([*(sentences[i] for i in drawable), *(s for t in spec.targets for s in (*t.part.dev, *t.part.test))])
    inputs.add_features(list(examples.values()))
    selecting = [target for target in spec.targets if target.selected_on == target.name]
    dev = {target.name: DevSet(target.part.dev, inputs.of_target(target, target.part.dev)) for target in selecting}
    shape, text = _architecture(spec, inputs), _unlabelled_examples(spec, inputs)
    if inputs.cache:
        inputs.cache.features.release()

    torch.manual_seed(spec.config.seed)
    with dry_run.blamed_on("encoder", shape.own_encoder["_target_"]) if shape.own_encoder else nullcontext():
        network = _network(spec, shape, vocabulary)
    if spec.lora_rank:
        lora.add_adapters(network, spec.lora_rank)
    network.to(device)
    network.mixed_precision = spec.settings["precision"] == "bf16"
    settings = _training_settings(spec, pool, sampler)
    epochs = settings.horizon / pool.batching.count(pool.lengths)
    if epochs >= _EPOCHS_WORTH_REMEMBERING and not settings.grafts:  # grafts make new sentences
        dev_examples = [example for each in dev.values() for example in each.examples]
        remember_lower_layers(network, [*examples.values(), *dev_examples])
    if shape.standardise and not spec.start:
        _measure_features(network, list(examples.values()))
    for index, example in examples.items():
        example.targets = network.targets(sentences[index], example.task)
    weighting, auxiliary = _weighting(spec), _auxiliary(spec, network, text)
    tried = list(examples.values())
    dry_run.check_modules(network, weighting, auxiliary, [tried[:4] + tried[-4:], tried[-3:]])
    trainer = Trainer(
        network=network,
        examples=examples,
        pool=pool,
        sampler=sampler,
        weighting=weighting,
        auxiliary=auxiliary,
        dev=dev,
        settings=settings,
        seed=spec.config.seed,
        store=ResumeStore(resume_in) if resume_in else None,
    )
    return trainer, inputs


def _sentences(spec: RunSpec, device: torch.device) -> list[Sentence]:
    taught = spec.datasets[UNLABELLED].whole if UNLABELLED in spec.datasets else None
    trains = (
        labelled(part.train, teachers_of(spec.config), device, cache_of(spec, device), spec.trusted)
        if part is taught
        else part.train
        for part in spec.parts
    )
    return [sentence for train in trains for sentence in train]


def _network(spec: RunSpec, shape: Architecture, vocabulary: Vocabulary) -> Network:
    if start := spec.start:
        network = build_network(shape, vocabulary, start.folder if start.shape.encoder else None)
        inherit(network, SavedModel(start.folder).network(start.route.checkpoint, spec.trusted), start.route)
        return network
    return build_network(shape, vocabulary)


def _measure_features(network: Network, examples: list[Example]) -> None:
    for module in network.modules():
        if isinstance(module, LayerMix):
            module.measure(examples)


def _pool(spec: RunSpec, sentences: list[Sentence]) -> Pool:
    sizes = [len(part.train) for part in spec.parts]
    return Pool(
        lengths=np.array([len(sentence) for part in spec.parts for sentence in part.train]),
        tasks=np.repeat([task for task, parts in enumerate(spec.tasks.values()) for _ in parts], sizes),
        domains=np.repeat(range(len(sizes)), sizes),
        in_domain=np.repeat([part.name == spec.in_domain for part in spec.parts], sizes),
        batching=_batching(spec.recipe),
        sentences=tuple(sentences),
    )


def _batching(recipe: RecipeConfig) -> batching.Batching:
    assert recipe.batch_size
    if recipe.batching == "buckets":
        return batching.BucketBatches(recipe.buckets, recipe.batch_size)
    return (batching.WordBatches if recipe.batching == "words" else batching.SentenceBatches)(recipe.batch_size)


def _sampler(spec: RunSpec) -> Sampler:
    choices = spec.choices
    node = choices.method.sampler or choices.sampling_weight or choices.task_schedule
    return components.build("sampler", node) if node else Shuffled()


def _weighting(spec: RunSpec) -> Weighting:
    words = {name: sum(part.words for part in parts) for name, parts in spec.tasks.items()}
    if spec.weights is not None:
        return Fixed(words, spec.weights)
    node = spec.choices.loss_weight
    return components.build("loss_weight", node, words) if node else Weighting(words)


def _domains(spec: RunSpec) -> list[str]:
    """Return the domains that auxiliary losses see. Unlabelled text belongs to the target, if that is trained on."""
    names = [part.name for part in spec.parts]
    return [*names, UNLABELLED] if spec.pairing.text and "small" not in spec.datasets else names


def _unlabelled_examples(spec: RunSpec, inputs: Inputs) -> list[Example]:
    sentences = spec.pairing.text.whole.train if spec.pairing.text else []
    examples = [inputs.vocabulary.encode(sentence, NO_TASK, len(_domains(spec)) - 1) for sentence in sentences]
    if examples:
        inputs.add_features(examples)
    return examples


def _auxiliary(spec: RunSpec, network: Network, text: list[Example]) -> AuxiliaryLosses | None:
    if not (nodes := spec.choices.auxiliary):
        return None
    domains = _domains(spec)
    target = len(domains) - 1 if text or {"small", UNLABELLED} & spec.datasets.keys() else None
    setup, losses = Setup(network.encoder.width, domains, list(spec.tasks), target, network.vocabulary), {}
    with own_random_numbers(network.device):
        for name, node in nodes.items():
            with dry_run.blamed_on(key := f"auxiliary.{name}", node["_target_"]):
                losses[name] = components.callable_of(key, plug_ins.without_weight(node), setup)
    weights = {name: node[plug_ins.WEIGHT] for name, node in nodes.items()}
    return AuxiliaryLosses(losses, weights, text).to(network.device)


def _own_encoder(spec: RunSpec) -> dict[str, Any] | None:
    """Return the description of the user's encoder that a saved model keeps: its class, arguments and code digest."""
    if node := spec.choices.encoder:
        return {
            key: value
            for key, value in components.recorded("encoder", node).items()
            if key not in ("name", components.NULLS)
        }
    return None


def _from_recipe(kind: type, spec: RunSpec) -> dict[str, Any]:
    """Return the recipe's values for the same-named fields of the dataclass `kind`, except inactive settings."""
    names = {field.name for field in fields(kind)}
    return {
        key: value for key, value in vars(spec.recipe).items() if key in names and f"recipe.{key}" not in spec.unread
    }


def _architecture(spec: RunSpec, inputs: Inputs) -> Architecture:
    embedding, method = spec.config.embedding, spec.choices.method
    start = spec.start.shape if spec.start else Architecture()
    values: dict[str, Any] = _from_recipe(Architecture, spec) | {
        "own_encoder": _own_encoder(spec),
        "shared_mlp": method.shared_mlp,
        "domain_dim": start.domain_dim or method.domain_dim,
    }
    if embedding.transformer:
        values |= {"depth": embedding.depth, "pooling": embedding.pooling}
    if spec.config.tunes_transformer:
        values |= {"encoder": model_of(spec), "thawed": embedding.transformer == "frozen"}
        values |= {"frozen_model": None, "frozen_fingerprint": None, "rounded": False}
    if embedding.transformer == "frozen" and not start.thawed:
        probe = exact_probe(spec)
        if start.frozen_model and not features_of(spec, torch.device("cpu")).matches(start, fingerprint(probe)):
            raise ModelError(f"init: {model_of(spec)} is not the transformer that this model was trained with.")
        _, layers, width = probe.shape
        values |= {"frozen_layers": layers, "frozen_width": width, "frozen_pieces": embedding.pieces}
        if inputs.cache:
            values |= {"frozen_model": model_of(spec), "rounded": embedding.rounded}
            values |= {"frozen_fingerprint": fingerprint(probe), "exact_fingerprint": True}
        values["frozen_revision"] = start.frozen_revision or hub_revision(model_of(spec))
    return replace(start, **values)


def _training_settings(spec: RunSpec, pool: Pool, sampler: Sampler) -> TrainingSettings:
    recipe, limit = spec.recipe, spec.config.max_updates
    assert recipe.epochs and recipe.lr
    # Lengths come from plain shuffling, so that every sampler gets the same number of updates.
    epoch = sum(1 for _ in Shuffled().epoch(pool, Epoch(np.random.default_rng(0))))
    horizon = recipe.epochs * epoch
    length = recipe.updates or (None if recipe.patience and recipe.schedule == "exponential" else horizon)
    schedule: schedules.Schedule
    switch = 0
    if recipe.schedule == "trapezoid":
        length = horizon = limit or recipe.updates or horizon
        schedule = schedules.Trapezoid(length, recipe.warmup, recipe.decay)
        if restart := sampler.restarts_at(pool):
            switch = math.ceil(restart * (length - 1))
            schedule = schedules.Stages(
                replace(schedule, updates=switch), switch, replace(schedule, updates=length - switch)
            )
    elif recipe.schedule == "slanted":
        schedule = schedules.SlantedTriangular(length or horizon, recipe.frozen_updates, recipe.warmup)
    else:
        schedule = schedules.Exponential(recipe.decay, recipe.decay_every)
    interval = epoch
    if recipe.evaluations:
        interval = max(_LEAST_BETWEEN_EVALUATIONS, math.ceil(horizon / recipe.evaluations))
    interval = recipe.evaluate_every or interval
    patience = None
    if recipe.patience and spec.has_dev_sets:
        patience = recipe.patience * interval
    rate = recipe.lr * (recipe.warm_lr_factor if spec.start else 1)
    encoder_rate = rate * recipe.encoder_lr_factor * (lora.RATE_FACTOR if spec.lora_rank else 1)
    derived: dict[str, Any] = {
        "rates": {"main": rate, "words": rate * recipe.word_lr_factor, "encoder": encoder_rate},
        "schedule": schedule,
        "adam": AdamSettings(betas=(recipe.beta1, recipe.beta2), **_from_recipe(AdamSettings, spec)),
        "evaluate_every": interval,
        "horizon": min(horizon, limit or horizon),
        "max_updates": min(filter(None, (limit, length)), default=None),
        "patience": patience,
        "frozen": {"encoder": recipe.frozen_updates},
        "first_stage": switch,
        "unscored": [t.name for t in spec.routes if t.selected_on == t.name and t not in spec.targets],
    }
    return TrainingSettings(**_from_recipe(TrainingSettings, spec) | derived)


def prepared_device(spec: RunSpec) -> torch.device:
    """Return the device that a run computes on, after setting this process's threads for it."""
    machine.keep_freed_memory()
    keep_few_kernels()
    shape = spec.start.shape if spec.start else Architecture(lstm_hidden=spec.recipe.lstm_hidden or 0)
    gains = bool(spec.config.embedding.transformer) or not shape.is_small
    torch.set_num_threads(spec.config.threads or (machine.thread_share(1) if gains else 1))
    device = pick_device(spec.config.device)
    if device.type == "cpu" and (needed := peak_memory(spec)) > machine.memory():
        adapters = "" if spec.lora_rank else "set recipe.lora_rank=32, "
        raise SettingsError(
            f"Fine-tuning {spec.config.embedding.model} needs about {file_size(needed)} of memory, and this job has "
            f"{file_size(machine.memory())}. To need less, {adapters}lower recipe.tuned_layers, or use a smaller "
            "encoder or recipe=accurate."
        )
    if device.type == "cuda" and device.index:
        torch.cuda.set_device(device)
    if spec.settings["precision"] == "bf16" and device.type == "cuda" and not has_bfloat16(device):
        raise SettingsError(f"{torch.cuda.get_device_name(device)} has no bfloat16. Set precision=fp32.")
    return device
