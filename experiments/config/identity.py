"""A run's settings as they are recorded, and the hash of those that act on it."""

import hashlib
import math
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.conf.schema import Config, EmbeddingConfig, MethodConfig, PredictConfig
from treeshift.experiments.config import components, plug_ins
from treeshift.experiments.config.caching import cached_by_value
from treeshift.experiments.config.choices import Choices
from treeshift.parser import migrations
from treeshift.parser.kernels import processor

_OF_TRANSFORMERS = ("model", "layers", "pieces", "rounded", "depth", "pooling")


def model_settings(config: Config, choices: Choices, tag_column: str | None, model: str | None) -> dict[str, Any]:
    """Return the settings that do not describe the data. `model` identifies the transformer."""
    named = {
        "w": choices.w,
        "mu": choices.mu,
        "loss_weight": _component("loss_weight", choices.loss_weight),
        "sampling_weight": _component("sampling_weight", choices.sampling_weight),
        "task_schedule": _component("task_schedule", choices.task_schedule),
        "auxiliary": {name: _auxiliary(name, node) for name, node in choices.auxiliary.items()} or None,
        "encoder": _component("encoder", choices.encoder),
        "seed": config.seed,
        "max_updates": config.max_updates,
        "precision": _precision(config),
    }
    embedding = replace(config.embedding, tags=tag_column, model=model)
    return _sections(choices.method, embedding, config.recipe, config.predict) | canonical(named)


@cached_by_value
def _sections(
    method: MethodConfig, embedding: EmbeddingConfig, recipe: RecipeConfig, predict: PredictConfig
) -> dict[str, Any]:
    without_effect = {} if embedding.transformer else dict.fromkeys(_OF_TRANSFORMERS)
    sections = {
        "method": _values(method) | {"sampler": _component("method.sampler", method.sampler)},
        "embedding": _values(embedding) | without_effect,
        "recipe": _values(recipe) | {"select_by": recipe.select_by or "las"},
        "predict": _values(predict),
    }
    return canonical(sections)


def _values(section: Any) -> dict[str, Any]:
    return vars(section) | {"brings": None}


def _component(key: str, node: dict[str, Any] | None) -> dict[str, Any] | None:
    return components.recorded(key, node) if node and "_target_" in node else node


def _auxiliary(name: str, node: dict[str, Any]) -> dict[str, Any]:
    recorded = components.recorded(f"auxiliary.{name}", plug_ins.without_weight(node))
    return recorded | {plug_ins.WEIGHT: node[plug_ins.WEIGHT]}


def identity_of(settings: dict[str, Any], recipe: Mapping[str, Any], unread: Iterable[str]) -> dict[str, Any]:
    """Return the settings that affect a run's result. Two runs are the same if these are equal.

    recipe: its values as they were sized for the data, since it does not matter how a value came about.
    unread: the keys that have no effect on this run.
    """
    settings = migrations.without_early_defaults(settings)
    sections = {"method": settings["method"], "embedding": settings["embedding"], "recipe": recipe}
    return settings | _acting(sections, tuple(unread))


@cached_by_value
def _acting(sections: Mapping[str, Mapping[str, Any]], unread: tuple[str, ...]) -> dict[str, Any]:
    idle = {*unread, "recipe.by_size", "recipe.brings", "recipe.cpu_bf16"}  # these act through other settings
    acting = {}
    for section, values in sections.items():
        acting[section] = {key: value for key, value in values.items() if f"{section}.{key}" not in idle}
    return canonical(acting)


def _precision(config: Config) -> str:
    if config.precision != "auto":
        return config.precision
    if config.recipe.cpu_bf16 and not may_have_gpu(config.device) and processor.has_fast_bfloat16():
        return "bf16"
    return local_precision(config.device)


def may_have_gpu(device: str) -> bool:
    """Return whether there might be a GPU, by a test so quick that planning seldom needs to import torch."""
    return device != "cpu" and bool(device != "auto" or shutil.which("nvidia-smi") or Path("/dev/kfd").exists())


@cache
def local_precision(device: str) -> str:
    """Return the precision that `auto` means on a device of this machine."""
    if not may_have_gpu(device):
        return "fp32"
    from treeshift.parser.system.devices import probe_gpus, require_usable

    chosen = require_usable(device)
    return "bf16" if chosen.type == "cuda" and probe_gpus()[chosen.index or 0].has_bfloat16 else "fp32"


def canonical(value: Any) -> Any:
    """Drop nulls and float noise, and make 1.0 the same as 1."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such number
    if isinstance(value, float):
        value = float(f"{value:.10g}")
        return int(value) if value.is_integer() else value
    return value


def settings_hash(settings: dict[str, Any]) -> str:
    """Return a short hash of some settings. A run's name ends in the hash of its identity."""
    return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:10]
