"""The readable part of a run's name."""

import re
import unicodedata
from typing import Any

_LONGEST = 120


def stem_of(settings: dict[str, Any], scored_fold: int | None) -> str:
    """Return a run's name without its hash. `scored_fold` is the fold that a saved model is scored on, if any."""
    words = []
    if "scored_on" in settings:
        words += [settings["scored_on"]["name"], "parsed_by"]
    words.append("+".join(map(_treebank, settings["data"].values())))
    words += [settings[section]["name"] for section in ("method", "embedding", "recipe")]
    words += _variants(settings)
    for fold in (settings.get("folds", {}).get("fold"), settings["data"].get("small", {}).get("fold"), scored_fold):
        if fold is not None:
            words.append(f"fold{fold}")
    in_ascii = unicodedata.normalize("NFKD", "-".join(words)).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^\w.+-]+", "_", in_ascii).lstrip("._+-")
    return f"{readable[:_LONGEST]}-seed{settings['seed']}"


def _treebank(dataset: dict[str, Any]) -> str:
    name, size = dataset["name"], dataset["size"]
    separator = "_" if name[-1].isdigit() else ""
    return name if size == "full" else f"{name}{separator}{size}"


def _variants(settings: dict[str, Any]) -> list[str]:
    words = []
    if settings["predict"] != {"name": "trees", "outputs": ["trees"], "tokeniser": False}:
        words.append(settings["predict"]["name"])
    if "init" in settings:
        words.append("warm")
    if "loss_weight" in settings:
        words.append(settings["loss_weight"]["name"])
    if "task_schedule" in settings:  # it has a `proportional`, as loss_weight does
        words.append(settings["task_schedule"]["name"] + "_schedule")
    sampler = settings.get("sampling_weight", {}).get("name")
    if sampler not in (None, "paper"):
        words.append(sampler)
    words += settings.get("auxiliary", {})
    if encoder := settings.get("encoder"):
        words.append(str(encoder.get("name") or encoder["_target_"].rpartition(".")[2]))
    return words + [f"{key}{settings[key]}" for key in ("w", "mu") if key in settings]
