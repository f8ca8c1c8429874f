"""A run's settings as flat columns, each named as its override is: `w`, `recipe.lr`, `loss_weight.temperature`.

A column holds the value that the run used. It is None if the setting is unset, and absent if it has no effect on the
run. Some columns *identify* the run's condition, and the others only describe it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from treeshift.analysis.records.record import Launch, Record, RunPlan
from treeshift.conf.by_size import value_at
from treeshift.conf.declarations import settings_of
from treeshift.conf.inactive_settings import Situation
from treeshift.conf.schema import Config, inactive_in

Values = dict[str, Any]
BY_SIZE = "by size"  # identifies a value that `recipe.by_size` gives, so that it does not split a learning curve
COMPONENTS = ("loss_weight", "task_schedule", "sampling_weight", "auxiliary", "encoder")
APPROACH = (
    "method",
    *COMPONENTS,
    "w",
    "mu",
    "init",
    "unlabelled",
    "auxiliary_text",
    "leak",
)  # how a run adapts to the target
SETUP = ("recipe", "predict", "max_updates", "precision", "replicate")  # how it trains, whatever the approach
TREEBANKS = ("large", "small", "extra", "folds")
DATA_OPTIONS = ("drop_copies", "hold_out", "skip_bad", "partial", "extra_roots", "unlabelled_size")
SETTINGS = {setting.key: setting for setting in settings_of(Config)}

_SECTIONS = ("method", "embedding", "recipe", "predict")
_OF_THE_DATA = {"seed", "data", "folds", "init", "stray_columns", "scored_on"}
_FROM_SETTINGS = ("size", "small_size", "subset", "domain", "fold", "folds", "leak", "init", "embedding", "recipe")
_ALWAYS_KEPT = ("sampling_weight.favour", "loss_weight.weights.")
_DIGEST = 6  # characters


class RunColumns(NamedTuple):
    """A run's settings: all of them in `values`, and in `identity` those that identify its condition.

    `identity` has BY_SIZE for a value from `recipe.by_size`.
    """

    values: Values
    identity: Values


def section_of(column: str) -> str:
    """Return the first part of a column's name."""
    return column.partition(".")[0]


def flattened(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield a nested config's values under dotted names. A list becomes text, as it is written in an override."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flattened(f"{prefix}.{key}" if prefix else str(key), item)
    elif isinstance(value, list):
        yield prefix, msgspec.json.encode(value).decode().replace('"', "")
    else:
        yield prefix, int(value) if isinstance(value, float) and value.is_integer() else value


def columns_of(run: Record | RunPlan) -> RunColumns:
    """Return the columns of a finished or a planned run."""
    if isinstance(run, RunPlan):
        return _columns(run.settings, run.recipe, run.launch, {}, _words(run.settings), {})
    dropped = {"drop_copies": any(origin.copies for origin in run.origins.values())}  # formats 1 and 2 do not say
    words = sum(size.words for size in run.data.values())
    found = _columns(run.settings.whole, run.recipe, run.launch, run.lineage, words, dropped)
    if any(origin.synthetic for origin in run.origins.values()):
        found.values.setdefault("pairing", "sample")
    elif run.settings.folds:
        found.values.setdefault("pairing", "ewt_gum" if "gum" in run.origins else "domains")
    elif "large" in found.values and "small" in found.values:
        found.values.setdefault("pairing", "{large}_{small}".format_map(found.values))
    return found


def condition_of(settings: Values, recipe: Values, lineage: Mapping[str, str]) -> Values:
    """Return what the runs of one condition share: they differ only in their seeds and folds."""
    return _columns(settings, recipe, None, lineage, _words(settings), {}).identity


def without_constant_details(identities: Sequence[Values]) -> list[Values]:
    """Drop the columns that follow from a group's option, such as `recipe.lr` if all `fast` runs have one rate."""
    seen: dict[tuple[str, Any], set[Any]] = defaultdict(set)
    holders: dict[tuple[str, Any], int] = defaultdict(int)
    sections = {column: section_of(column) for column in set().union(*identities)}
    for identity in identities:
        for column, value in identity.items():
            place = column, identity.get(sections[column])
            seen[place].add(value)
            holders[place] += 1

    def is_kept(column: str, name: Any) -> bool:
        section = sections[column]
        if column == "predict":
            return holders[column, name] < len(identities)
        is_optional = section in COMPONENTS and holders[column, name] < holders[section, name]
        return column == section or len(seen[column, name]) > 1 or is_optional or column.startswith(_ALWAYS_KEPT)

    kept = sorted((place for place in seen if is_kept(*place)), key=lambda place: place[0])
    found = [{c: each[c] for c, name in kept if c in each and each.get(sections[c]) == name} for each in identities]
    return [
        each | {"sampling_weight": None} if each.get("sampling_weight") == "paper" else each for each in found
    ]  # mu says so


def _words(settings: Values) -> int:
    favours_a_source = "favour" in settings.get("sampling_weight", {})
    return sum(each["words"] for role, each in settings["data"].items() if role != "small" or not favours_a_source)


def _columns(
    settings: Values, recipe: Values, launch: Launch | None, lineage: Mapping[str, str], words: int, defaults: Values
) -> RunColumns:
    of_model = {key: value for key, value in settings.items() if key not in _OF_THE_DATA}
    facts = of_model, recipe, words, len(settings["data"]), "init" in settings
    model = _model_columns(msgspec.json.encode(facts))
    data = _data_columns(settings, lineage)
    described = defaults | {"seed": settings["seed"], "fold": _fold(settings)}
    if launch:
        described |= _launch_columns(msgspec.json.encode((launch.inputs, list(settings["data"]), "folds" in settings)))
    if "init" in settings:
        described["init"] = settings["init"]
    if "folds" in settings:
        described["domain"] = data.get("small")
    return RunColumns(model.values | data | described, model.identity | data)


@lru_cache(maxsize=4096)
def _model_columns(facts: bytes) -> RunColumns:
    """Return the columns that do not describe the data. Most runs of a sweep share them."""
    settings, recipe, words, datasets, is_warm = msgspec.json.decode(facts)
    asked, by_size = settings["recipe"], settings["recipe"].get("by_size", {})
    values: Values = {"max_updates": None}
    values |= {key: None for key in SETTINGS if section_of(key) in _SECTIONS}
    values |= dict(_named(settings | {"recipe": asked | recipe | {"by_size": {}}}))
    inactive = inactive_in(_situation(settings, values, datasets, is_warm))
    unused = {*inactive, "recipe.by_size", "recipe.cpu_bf16", *(f"{section}.brings" for section in _SECTIONS)}
    values = {key: value for key, value in values.items() if key not in unused and key != "method.sampler"}
    for key in ("w", "mu", *COMPONENTS):
        values.setdefault(key, None)

    identity = {key: value for key, value in values.items() if key != "precision"}
    for key in (key for key in by_size if f"recipe.{key}" in values):
        if key not in asked or asked[key] == value_at(by_size, key, words):
            identity[f"recipe.{key}"] = BY_SIZE
            identity |= flattened("recipe.by_size", {key: by_size[key], "words": by_size["words"]})
    return RunColumns(values, identity)


def _named(settings: Values) -> Iterator[tuple[str, Any]]:
    """Yield the (column, value) pairs of nested settings. A config group's column holds the name of its option."""
    for key, value in settings.items():
        if key == "auxiliary":
            yield key, "+".join(value)
        elif isinstance(value, dict):
            yield key, value.get("name") or str(value.get("_target_", key)).rpartition(".")[2]
            value = {name: item for name, item in value.items() if name not in ("name", "mu")}
        yield from flattened(key, value)


def _situation(settings: Values, values: Values, datasets: int, is_warm: bool) -> Situation:
    method, sampler = settings["method"], values.get("sampling_weight")
    return Situation(
        method=values["method"],
        trains_on=method["trains_on"],
        heads=datasets if method["head_per_treebank"] else 1,
        datasets=datasets,
        embedding=values["embedding"],
        tags=bool(values["embedding.tags"]),
        characters=bool(values["embedding.characters"]),
        transformer=values["embedding.transformer"],
        predict=values["predict"],
        outputs=len(settings["predict"]["outputs"]),
        recipe=values["recipe"],
        schedule=values["recipe.schedule"],
        batching=values["recipe.batching"],
        given=frozenset(key for key, value in (values | {"init": is_warm}).items() if value),
        sampler_moves="sampler" in method or sampler not in (None, "paper", "rounds"),
        whole=False,
        splits=True,
        own_model=True,
        in_sweep=True,
    )


def _data_columns(settings: Values, lineage: Mapping[str, str]) -> Values:
    """Return the treebanks and their sizes. Digests tell two versions of a treebank apart."""
    data, folds = settings["data"], settings.get("folds")
    found: Values = {"folds": folds and folds["kind"], "leak": bool(data.get("small", {}).get("leak"))}
    found |= {"init": None, "unlabelled": None}
    if "init" in settings:
        found |= {"init": True, "init.version": lineage.get("init", settings["init"])[-_DIGEST:]}
    if settings["method"]["trains_on"] in ("all", "sources"):
        found["extra"] = "+".join(each["name"] for role, each in data.items() if role.startswith("extra")) or None
    if subsets := [each.get("subset", "first") for each in data.values() if each["size"] != "full"]:
        found["subset"] = max(subsets)
    for role, dataset in (data | ({"small": settings["scored_on"]} if "scored_on" in settings else {})).items():
        version = lineage.get(role, dataset.get("version") or "")[:_DIGEST]
        if role == "unlabelled":
            found |= {"unlabelled": True, "unlabelled.version": version}
            continue
        if role.startswith("extra"):
            found[f"extra.{dataset['name']}"] = version
            continue
        found[role] = dataset["name"]
        if "size" in dataset:
            found["size" if role == "large" else "small_size"] = dataset["size"]
        if "without" in dataset:
            found.setdefault("small", dataset["without"])
        found["folds.version" if folds else f"{role}.version"] = version
        if not folds and "fold" not in dataset and "size" in dataset:
            found[f"{role}.test_set"] = (dataset.get("evaluation") or "")[:_DIGEST]
    return found


def _fold(settings: Values) -> int | str | None:
    fold: int | str | None = (settings.get("folds") or settings["data"].get("small", {})).get("fold")
    return fold


@lru_cache(maxsize=4096)
def _launch_columns(facts: bytes) -> Values:
    """Return the data-selection settings of a launch.

    The run's identity holds only digests of the selected sentences.
    """
    inputs, roles, has_domains = msgspec.json.decode(facts)
    found = dict(flattened("", Launch(inputs).without_paths().inputs))
    unused = {*_FROM_SETTINGS, "unlabelled", *(() if "unlabelled" in roles else ("teacher", "unlabelled_format"))}
    unused_roles = tuple(f"pairing.{role}." for role in ("large", "small") if role not in roles or has_domains)

    def is_used(key: str) -> bool:
        only_with = SETTINGS[key].about.only_with if key in SETTINGS else None
        fits = only_with in (None, "domains" if has_domains else "treebanks") and key != "pairing.bert"
        return fits and section_of(key) not in unused and not key.startswith(unused_roles)

    return {"pairing" if key == "pairing.name" else key: found[key] for key in found if is_used(key)}
