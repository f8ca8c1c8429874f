"""Short texts for a condition's settings. They are for display and for file names; nothing is grouped by them."""

from collections.abc import Mapping
from typing import Any

from treeshift.analysis.records.columns import BY_SIZE, DATA_OPTIONS, SETUP, section_of

Key = Mapping[str, Any]
_USUAL = (("predict", "trees"), ("replicate", 1))
_NOUNS = {"loss_weight": "weights", "task_schedule": "schedule", "auxiliary": "loss", "encoder": "encoder"}


def as_text(value: Any) -> str:
    """Return a value as it is written in an override."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return f"{value:g}" if isinstance(value, float) or (isinstance(value, int) and value > 1e15) else str(value)


def size_label(size: Any) -> str:
    """Return a size as the papers write it, such as "4k"."""
    return f"{size // 1000}k" if isinstance(size, int) and size and size % 1000 == 0 else str(size)


def _with_details(name: Any, details: Key) -> str:
    shown = [f"{key}={as_text(value)}" for key, value in sorted(details.items()) if value not in (None, BY_SIZE)]
    return f"{name} ({', '.join(shown)})" if shown else str(name)


def _details(key: Key, section: str) -> dict[str, Any]:
    return {column.partition(".")[2]: value for column, value in key.items() if column.startswith(f"{section}.")}


def section_label(key: Key, section: str) -> str | None:
    """Return a config option's or treebank's name, with the settings that set it apart from its namesakes."""
    return None if key.get(section) is None else _with_details(key[section], _details(key, section))


def setup_label(key: Key) -> str:
    """Return the column `setup`: the recipe, with whatever else about training differs between the runs."""
    others = {column: value for column, value in key.items() if section_of(column) in (*SETUP[1:], *DATA_OPTIONS)}
    others = {column: value for column, value in others.items() if (column, value) not in _USUAL}
    return _with_details(key.get("recipe"), _details(key, "recipe") | others)


def variant_label(key: Key, sampler: str | None) -> str:
    """Return the column `variant`: a label of the method's additions, such as a sampler, without w and mu."""
    words = [f"{column}={as_text(value)}" for column, value in _details(key, "method").items() if value is not None]
    words += [f"{label} {noun}" for section, noun in _NOUNS.items() if (label := section_label(key, section))]
    words += [f"{_with_details(sampler, _details(key, 'sampling_weight'))} sampler"] if sampler else []
    for section, name in (("init", "warm start"), ("unlabelled", "model-labelled text")):
        words += [_with_details(name, _details(key, section))] if key.get(section) else []
    words += ["unlabelled text"] * bool(key.get("auxiliary_text"))
    return ", ".join([*words, "test documents in training"] if key.get("leak") else words)
