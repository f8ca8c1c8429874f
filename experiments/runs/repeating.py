"""The overrides that repeat a run.

They are worked out from its record, as differences from treeshift's own configs. So they need neither the preset
nor the `--config-dir` that the run was launched with, and they serve for exports too.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import OmegaConf

from treeshift.analysis.records.record import Launch, Record, RunPlan
from treeshift.analysis.records.runs import Run
from treeshift.experiments.config import components, hydra_internals
from treeshift.experiments.config.identity import canonical
from treeshift.experiments.config.overrides import key_of, names_a_path, written
from treeshift.experiments.runs.provenance import DATA_KEYS, inputs_of
from treeshift.parser.plugins.trust import CODE_DIGEST

Config = dict[str, Any]
_SECTIONS = ("method", "embedding", "recipe", "predict")
_COMPONENTS = {"loss_weight": "fixed", "sampling_weight": "paper", "task_schedule": "equal"}
_NEAREST = {"pairing": "custom", "method": "pooled", "embedding": "word", "recipe": "fast", "predict": "trees"}
_OPEN = re.compile(
    rf"({'|'.join(_COMPONENTS)}|auxiliary|encoder|method\.sampler|recipe\.by_size|pairing\.(extra|files|sources))\."
)
# The inputs of an early record may lack these, which then have their defaults.
_NEVER_NULL = ("size", "subset", "fold", "leak", "skip_bad", "extra_roots", "partial", "drop_copies")
_FOLLOWS_MU = object()  # a sampler's `mu: ${mu}`
_NULL = object()  # an argument that is null on purpose


def command_of(run: Run, *changes: str) -> str:
    """Return the `treeshift-train` command that repeats a run. `changes` replace the overrides of their keys."""
    lines = overrides_of(run.record.settings.whole, launch_of(run))
    return _command([*lines, *([] if run.exported else out_dir_of(run.path))], changes)


def planned_command(plan: RunPlan, directory: Path) -> str:
    """Return the `treeshift-train` command for a run that has not finished."""
    return _command([*overrides_of(plan.settings, plan.launch), *out_dir_of(directory)], ())


def _command(lines: Sequence[str], changes: Sequence[str]) -> str:
    return shlex.join(["treeshift-train", *changed(lines, changes)])


def out_dir_of(directory: Path) -> list[str]:
    """Return the `out_dir` override for the folder that holds a run, unless that is the default."""
    folder = _shortest(directory.absolute().parent)
    return [] if folder == "runs" else [f"out_dir={written(folder)}"]


def changed(lines: Sequence[str], changes: Sequence[str]) -> list[str]:
    """Return the overrides with `changes` applied. Changing a pairing or component drops the old one's keys."""
    keys, added = set(map(key_of, changes)), {key_of(line) for line in lines if line.startswith("+")}
    replaced = tuple(f"{key}." for key in keys if key not in _SECTIONS or key == "method")
    kept = [line for line in lines if key_of(line) not in keys and not key_of(line).startswith(replaced)]
    is_added = {line: key_of(line) in added and not key_of(line).startswith(replaced) for line in changes}
    return [*kept, *(f"++{line.lstrip('+')}" if is_added[line] and line[0] != "~" else line for line in changes)]


def launch_of(run: Run) -> Launch:
    """Return how a run was launched. For formats 1 and 2 that comes from its directory, or else from its record."""
    if run.record.launch:
        return run.record.launch
    config = run.hydra_config()
    if config is None or run.record.tables:  # format 1 scored several treebanks in one directory
        return Launch(_inputs_by_record(run.record))
    return Launch(inputs_of(config))


def overrides_of(settings: Config, launch: Launch) -> list[str]:
    """Return the overrides that give a run with these settings and inputs, from the current folder."""
    wanted = _config_of(settings, launch)
    groups = {
        group: name if (name := wanted[group].get("name")) in _options(group) else nearest
        for group, nearest in (_NEAREST | _COMPONENTS).items()
        if group in wanted
    }
    lines = [f"{group}={name}" for group, name in groups.items() if name != _COMPONENTS.get(group)]
    base = _composed(tuple(lines))
    if "init" not in wanted and "predict=trees" in lines:
        lines.remove("predict=trees")
    for key in ("w", "mu", "max_updates", *DATA_KEYS):
        wanted.setdefault(key, None)
    for section in _SECTIONS:  # what the record does not have is not compared
        wanted[section] = {key: None for key in base[section] if key in _nullable(section)} | wanted[section]
    if "model" in wanted["embedding"]:
        base = base | {"embedding": base["embedding"] | {"model": _base_model(base, wanted)}}
    for key, value in wanted.items():
        lines += _differences(key, base.get(key), value)
    return [*(line for line in lines if not line.startswith("seed=")), f"seed={settings['seed']}"]


def _base_model(base: Config, wanted: Config) -> str | None:
    """Return the transformer that applies if the overrides name none: the default, or the warm-start model's."""
    if wanted["init"]:
        return None
    follows_pairing = base["embedding"]["model"] == base["pairing"]["bert"]
    return wanted["pairing"].get("bert", base["pairing"]["bert"]) if follows_pairing else base["embedding"]["model"]


def _nullable(section: str) -> set[str]:
    """Return the keys of a section that are null if the settings lack them."""
    if section == "embedding":
        return {"tags", "transformer"}
    return set(_composed(())[section]) - {"brings", "select_by"}


def _config_of(settings: Config, launch: Launch) -> Config:
    inputs = _from_here("", launch.inputs, launch.cwd)
    config = {key: dict(settings[key]) for key in _SECTIONS} | {key: inputs[key] for key in DATA_KEYS if key in inputs}
    config |= {key: settings[key] for key in ("w", "mu", "max_updates", "precision", "seed") if key in settings}
    config |= {key: _node(settings[key]) for key in _COMPONENTS if key in settings}
    config |= {"encoder": _node(settings["encoder"])} if "encoder" in settings else {}
    if losses := settings.get("auxiliary"):
        config["auxiliary"] = {name: _node(node) for name, node in losses.items()}
    config["recipe"]["cpu_bf16"] = True  # the default, since the precision is stated
    if sampler := config["method"].get("sampler"):
        config["method"]["sampler"] = _node(sampler)
    if "mu" in settings:
        config["sampling_weight"]["mu"] = _FOLLOWS_MU
    embedding = config["embedding"]
    embedding.pop("files", None)
    embedding.pop("fault", None)
    if embedding.get("model", "").startswith("folder-"):
        embedding["model"] = inputs.get("embedding", {}).get("model", "ENCODER_FOLDER")
    del config["recipe"]["select_by"]
    config["recipe"] |= inputs.get("recipe", {})
    return {"pairing": config.pop("pairing"), **config}


def _node(recorded: Config) -> Config:
    node = {key: value for key, value in recorded.items() if key not in (CODE_DIGEST, components.NULLS, "fault")}
    if "_target_" in node:
        node["_target_"] = built_in_classes().get(node["_target_"], node["_target_"])
    return node | dict.fromkeys(recorded.get(components.NULLS, ()), _NULL)


def _from_here(key: str, value: Any, cwd: str | None) -> Any:
    """Return a run's inputs with their paths made relative to the current folder instead of `cwd`."""
    if isinstance(value, dict):
        return {name: _from_here(f"{key}.{name}".lstrip("."), item, cwd) for name, item in value.items()}
    if isinstance(value, list):
        return [_from_here(key, item, cwd) for item in value]
    if not (cwd and isinstance(value, str) and names_a_path(key)) or value.startswith("~") or Path(cwd) == Path.cwd():
        return value
    is_hub_name = key.endswith((".model", ".bert")) and not Path(cwd, value).exists()
    return value if is_hub_name else str(Path(cwd, value))


def _shortest(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _differences(key: str, base: Any, wanted: Any) -> Iterator[str]:
    """Yield the overrides that turn one value of a config into another."""
    if isinstance(base, dict) and isinstance(wanted, dict):
        is_open = bool(_OPEN.match(f"{key}."))
        is_whole = is_open or key.startswith("pairing")
        for name in {**base, **wanted}:
            inner = f"{key}.{name}"
            if is_open and name not in wanted and base[name] is not None:
                yield f"~{inner}"
            elif is_open and name not in base and key == "auxiliary":
                yield from _differences(inner, {}, wanted[name])
            elif is_open and name not in base:
                yield f"++{inner}={_text(wanted[name])}"
            elif name in wanted or is_whole:
                yield from _differences(inner, base.get(name), wanted.get(name))
    elif wanted is _FOLLOWS_MU or (wanted is None and key in _NEVER_NULL):
        return
    elif canonical(base) != canonical(None if wanted is _NULL else wanted):
        yield f"{key}={_text(wanted)}"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    return written(None if value is _NULL else value)


@cache
def _options(group: str) -> dict[str, Config]:
    """Return the built-in options of a config group, as read from their YAML files."""
    files = (resources.files("treeshift.conf") / group).iterdir()
    options = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    return {name: yaml.safe_load(file.read_bytes()) for name, file in options.items() if name not in ("auto", "grid")}


@cache
def built_in_classes() -> dict[str, str]:
    """Return the path of each class that treeshift's own configs name, by its own name."""
    text = str([_options(group) for group in (*_COMPONENTS, "method", "auxiliary")])
    return {path.rpartition(".")[2]: path for path in re.findall(r"treeshift\.[\w.]+", text)}


@cache
def _composed(groups: tuple[str, ...]) -> Config:
    with hydra_internals.open_loader() as loader:
        config = hydra_internals.compose(loader, "config", groups)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return cast(Config, OmegaConf.to_container(own, resolve=True))


def _inputs_by_record(record: Record) -> Config:
    """Reconstruct the inputs of a format 1 or 2 record. An unknown file gets a placeholder in capitals."""
    data, folds = record.settings.whole["data"], record.settings.folds
    scored = next((target for target in record.targets.values() if target.role == "small"), None)
    small = data.get("small", {})
    inputs: Config = {
        "size": data.get("large", {}).get("size"),
        "small_size": small.get("size"),
        "subset": max(dataset.get("subset", "first") for dataset in data.values()),
        "drop_copies": any(origin.copies for origin in record.origins.values()),
        "fold": folds.fold if folds else small.get("fold", scored and scored.fold),
        "init": record.settings.init,
    }
    if "unlabelled" in data:
        inputs |= {"teacher": record.origins["unlabelled"].labelled_by, "unlabelled": "UNLABELLED_FILE"}
    if folds:
        pairing = _composed((f"pairing={'ewt_gum' if 'gum' in record.origins else 'domains'}",))["pairing"]
        inputs |= {"domain": small.get("name") or data["large"]["without"], "folds": folds.kind}
        inputs |= {"leak": small.get("leak"), "folds_dir": "FOLDS_FOLDER" if folds.kind == "authors" else None}
    else:
        names = {role: data[role]["name"] for role in ("large", "small") if role in data}
        pairing = _pairing_by_record(record, names | ({"small": scored.name} if scored else {}))
    return {key: value for key, value in (inputs | {"pairing": pairing}).items() if value is not None}


def _pairing_by_record(record: Record, names: dict[str, str]) -> Config:
    def has_them(option: Config) -> bool:
        return all(
            name in (option.get(role, {}).get("name"), option.get(role, {}).get("ud")) for role, name in names.items()
        )

    shipped = next((name for name, option in sorted(_options("pairing").items()) if has_them(option)), "custom")
    pairing = dict(_composed((f"pairing={shipped}",))["pairing"])
    for role, name in names.items():
        origin = record.origins[name]
        if release := re.fullmatch(r"UD ([\d.]+)", origin.stand_in or ""):
            pairing[role] = pairing[role] | {"release": release[1]}
        elif origin.stand_in or shipped == "custom":
            keys: Sequence[str] = ["file"] if "all" in origin.files else list(origin.files)
            pairing[role] = pairing[role] | {"name": name} | {key: f"{name}_{key}".upper() for key in keys}
    if (scores := record.scores.get(names.get("small", ""))) and (files := record.origins[names["small"]].files):
        cut = [
            count
            for split in ("dev", "test")
            if split in files
            if (count := scores[split]["sentences"]) < files[split].sentences
        ]
        pairing["small_eval_cap"] = max(cut) if cut else pairing["small_eval_cap"]
    if "fold" in record.settings.whole["data"].get("small", {}):
        pairing["small"] = pairing["small"] | {"folds": "NUMBER_OF_FOLDS"}
    return pairing
