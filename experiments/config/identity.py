"""The part of a run's identity that needs no data, and its hash."""

import hashlib
import json
import shutil
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from treeshift.experiments import machine
from treeshift.experiments.config import components
from treeshift.experiments.config.choices import Choices
from treeshift.experiments.config.schema import Config, PredictConfig

REVISION = 1  # in every hash. A fix that changes some results adds a key to those runs' settings instead


def model_settings(config: Config, choices: Choices, tag_column: str | None, model: str | None) -> dict[str, Any]:
    """Return the settings that do not describe the data. `model` identifies the transformer."""
    embedding = changed(config.embedding) | {"tags": tag_column}
    if config.embedding.transformer:
        embedding["model"] = model
    else:
        embedding |= dict.fromkeys(("model", "layers", "pieces", "rounded", "depth", "pooling"))
    method = changed(choices.method)
    if choices.method.sampler:
        method["sampler"] = components.identity("method.sampler", choices.method.sampler)
    weighting = choices.loss_weight or {}
    spared = "_target_" in weighting and not components.attribute("loss_weight", weighting, "decays", True)
    return {
        "revision": REVISION,
        "undecayed_weighting": True if spared and config.recipe.weight_decay else None,
        "method": method,
        "embedding": embedding,
        "recipe": changed(config.recipe),
        **{key: getattr(choices, key) for key in ("w", "mu", "loss_weight", "sampling_weight", "task_schedule")},
        "predict": None if replace(config.predict, brings=None) == PredictConfig() else changed(config.predict),
        "seed": config.seed,
        "max_updates": config.max_updates,
        "precision": _precision(config),
    }


def _precision(config: Config) -> str:
    if config.precision != "auto":
        return config.precision
    if config.recipe.cpu_bf16 and config.tunes_transformer and not may_have_gpu(config.device) and machine.has_bf16():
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
    from treeshift.parser.devices import has_bfloat16, pick_device

    return "bf16" if has_bfloat16(pick_device(device)) else "fp32"


def changed(section: Any) -> dict[str, Any]:
    """Return a section's name, and those of its keys that are not at their defaults."""
    values = ((field, getattr(section, field.name)) for field in fields(section) if field.name != "brings")
    return {field.name: value for field, value in values if value != field.default or field.name == "name"}


def canonical(value: Any) -> Any:
    """Drop nulls and float noise, and make 1.0 the same as 1."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    if isinstance(value, float):
        value = float(f"{value:.10g}")
        return int(value) if value.is_integer() else value
    return value


def settings_hash(settings: dict[str, Any]) -> str:
    """Return the hash that ends a run's name."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]
