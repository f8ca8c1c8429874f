"""Reading what earlier releases stored. No other module knows that their formats exist.

Everything here works on plain JSON values, and gives them today's form. Nothing on disk is rewritten.
Version 0.1 wrote format 1, and version 0.2 format 2. What is copied here of their defaults and hashes must not change.
"""

import hashlib
import json
import re
import shlex
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from treeshift.parser.text.words import composed

Json = dict[str, Any]

# Format 1 left these values out of a run's settings.
_OMITTED: dict[str, Json] = {
    "method": {"trains_on": "all", "head_per_treebank": False, "shared_mlp": True, "domain_dim": 0},
    "embedding": {"characters": False},
    "predict": {"outputs": ["trees"], "tokeniser": False},
    "recipe": {
        **{"word_dim": 300, "tag_dim": 100, "char_dim": 100, "char_window": 3, "affix_dim": 0, "frozen_dim": 100},
        **{"standardise": False, "embedding_std": 1, "sparse_words": False, "lstm_layers": 3, "residual": False},
        **{"skip": False, "forget_bias": 0, "init": "orthogonal", "head": "dozat", "arc_loss": "heads"},
        **{"distances": False, "tagger_dim": 128, "tagger_weight": 1, "subtypes": True, "tagger_dropout": 0},
        **{"frozen_dropout": 0, "embedding_dropout": 0, "input_dropout": 0, "recurrent_dropout": 0, "grafts": 0},
        **{"word_dropout": 0, "batching": "words", "batch_weight": 0, "buckets": 32, "warm_lr_factor": 0.5},
        **{"word_lr_factor": 1, "encoder_lr_factor": 0.01, "cpu_bf16": False, "beta1": 0.9, "beta2": 0.999},
        **{"eps": 1e-8, "weight_decay": 0, "bias_correction": True, "clip": 5, "averaging": 0, "warmup": 0},
        **{"schedule": "trapezoid", "decay": 0, "decay_every": 5000, "frozen_updates": 0, "select_by": "las"},
    },
}
_OMITTED_OF_TRANSFORMERS = {"layers": 4, "pieces": 20, "rounded": False, "depth": 1, "pooling": "mean"}
_SPLITS = {"train", "dev", "test"}
_OWN_CLASSES = "treeshift.parser.training."
_MODULE_OF_CLASS = {
    **dict.fromkeys(("Shuffled", "FineTuning"), "sampling"),
    **dict.fromkeys(("DomainWeighted", "DomainRounds", "Ramp"), "domain_sampling"),
    **dict.fromkeys(("Proportional", "Uncertainty", "DynamicAverage", "LossBalanced"), "weighting"),
}
# Formats 1 and 2 left out the arguments of a built-in component that had these values.
_EARLY_DEFAULTS: dict[str, Json] = {
    "DynamicAverage": {"temperature": 2},
    "LossBalanced": {"alpha": 0.5},
    "DomainRounds": {"batches": 25},
    "Ramp": {"mu": 0.6, "until": 1},
}
_RECIPE_IN_NAME = re.compile(r".*-(?:word\w*|bert)-([^-]+)-")
_SET_BY_ADAPT = re.compile(r"pairing(\.\w+\.(name|dir|file|ud))?|predict|recipe|drop_copies|workers|out_dir")
_ROUNDING_FACTOR, _MOST_ROUNDING = 2.5, 0.3


def _digest(parts: Sequence[str], length: int) -> str:
    return hashlib.sha256("\n\n".join(parts).encode()).hexdigest()[:length]


def earlier_checksum(value: Json) -> str:
    """Return a JSON object's checksum as format 1 computed it."""
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def _components(settings: Json) -> list[Json]:
    nodes = [settings.get(key) for key in ("loss_weight", "sampling_weight", "task_schedule")]
    return [node for node in (*nodes, settings["method"].get("sampler")) if node and "_target_" in node]


def _attends_locally(settings: Json) -> bool:
    return "modernbert" in settings["embedding"].get("model", "").lower()


def current_records(stored: Json) -> list[Json]:
    """Migrate a stored record to the current format. One record of format 1 may give several.

    A source-only run of format 1 held its scores on every small treebank. Each of those becomes a record of its own,
    which follows that of the training.
    """
    records = _from_format_1(stored) if stored["format"] == 1 else [stored]
    return [record if record["format"] > 2 else _from_format_2(record) for record in records]


def _from_format_2(record: Json) -> Json:
    for component in _components(record["settings"]):
        for name, value in _EARLY_DEFAULTS.get(component["_target_"], {}).items():
            component.setdefault(name, value)
    return record | {"format": 3}


def without_early_defaults(settings: Json) -> Json:
    """Return settings without the arguments that earlier formats left out, so that runs keep their hashes."""
    changed = {}
    for key in ("loss_weight", "sampling_weight"):
        if defaults := _EARLY_DEFAULTS.get(settings.get(key, {}).get("_target_")):
            changed[key] = {name: value for name, value in settings[key].items() if defaults.get(name) != value}
    return settings | changed if changed else settings


def _from_format_1(stored: Json) -> list[Json]:
    record: Json = stored | {"format": 2, "recipe": _OMITTED["recipe"] | stored["recipe"]}
    _complete_settings(record)
    _complete_data(record)
    added = []
    if "small" not in record["settings"]["data"]:
        added = [key for key, target in record["targets"].items() if target["role"] == "small"]
    return [_without_targets(record, added), *(_scoring_record(record, key, added) for key in added)]


def _complete_settings(record: Json) -> None:
    settings = record["settings"]
    settings.setdefault("predict", {"name": "trees"})
    for section, omitted in _OMITTED.items():
        settings[section] = omitted | settings[section]
    if "transformer" in settings["embedding"]:
        settings["embedding"] = _OMITTED_OF_TRANSFORMERS | settings["embedding"]
    for component in _components(settings):
        if component["_target_"].startswith(_OWN_CLASSES):
            component["_target_"] = component["_target_"].rpartition(".")[2]
    settings.pop("revision", None)
    settings.pop("drop_copies", None)

    # A run from before one of these two fixes lacks the fix's mark. Its fault keeps it from standing for today's run.
    mended = settings.pop("undecayed_weighting", False)
    weighting = settings.get("loss_weight", {})
    if weighting.get("_target_") == "Uncertainty" and settings["recipe"]["weight_decay"] and not mended:
        weighting["fault"] = "decayed variances"
    mended = settings["embedding"].pop("unpacked", False)
    if _attends_locally(settings) and not mended:
        settings["embedding"]["fault"] = "attention across sentences"


def _complete_data(record: Json) -> None:
    """Fill in each dataset's missing fields from the rest of the record.

    Format 1 had no digest of the training sentences.
    """
    cross_validated = "folds" in record["settings"]
    for role, dataset in record["settings"]["data"].items():
        dataset.pop("without_copies", None)
        dataset.pop("without_seen", None)
        if size := record["data"].get(role):
            dataset |= {"sentences": size["sentences"], "words": size["words"]}
        if role == "small" and (target := record["targets"].get(dataset["name"])):
            dataset["evaluation"] = target["evaluation"]
        if not cross_validated and "fold" not in dataset and role != "unlabelled":
            dataset["version"] = _version(record, dataset["name"], dataset["version"])
    for key, target in record["targets"].items():
        if not cross_validated and "fold" not in target:
            target["version"] = _version(record, key, target["version"])


def _version(record: Json, key: str, stored: str) -> str:
    """Return a treebank's version digest in the current form, which covers its files but not how they were split."""
    files = record["origins"].get(key, {}).get("files")
    if not files or files.keys() == _SPLITS:
        return stored
    return _digest([file["checksum"] for file in files.values()], 16)


def _without_targets(record: Json, keys: Sequence[str]) -> Json:
    def rest(by_key: Json) -> Json:
        return {key: value for key, value in by_key.items() if key not in keys}

    if not keys:
        return record
    kept = {section: rest(record[section]) for section in ("targets", "scores", "origins")}
    return record | kept | {"joint": record["joint"] | {"scores": rest(record["joint"]["scores"])}}


def _scoring_record(record: Json, key: str, added: Sequence[str]) -> Json:
    """Return the record of an evaluation run that format 1 stored within its training run.

    `key` is the treebank's name there, which has a suffix if that name was taken.
    """
    target = record["targets"][key]
    name = target["name"]
    scored_on = {field: target[field] for field in ("name", "version", "evaluation")}
    origins = _without_targets(record, added)["origins"]
    if key in record["origins"]:
        origins[name] = record["origins"][key]
    ending = _digest([record["name"], *map(str, scored_on.values())], 10)
    return record | {
        "name": f"{name}-parsed_by-{record['name'].rpartition('-')[0]}-{ending}",
        "settings": record["settings"] | {"scored_on": scored_on},
        "origins": origins,
        "targets": {name: target},
        "scores": {name: record["scores"][key]},
        "joint": record["joint"] | {"scores": {name: record["joint"]["scores"][key]}},
        "model": record["name"],
        "tables": {"run": record["name"], "treebank": key},
    }


def with_unrecorded_digests(stored: Json, wanted: Json) -> Json:
    """Return a stored run's data by role. Digests that format 1 did not record are taken from the run being looked up.

    The checksums of the files, the choice of sentences and their number must still agree.
    """
    completed = {}
    for role, dataset in stored.items():
        unrecorded = () if "training" in dataset else ("training", "evaluation", "sentences", "words")
        completed[role] = {key: value for key, value in wanted.get(role, {}).items() if key in unrecorded} | dataset
    return completed


def earlier_stem(name: str, settings: Json) -> str:
    """Return a run's name without its hash, in the old form with no separator between a treebank and its size."""
    stem = name.rpartition("-")[0]
    for dataset in settings["data"].values():
        if dataset["name"][-1].isdigit():
            stem = stem.replace(f"{dataset['name'][-1]}_{dataset['size']}", f"{dataset['name'][-1]}{dataset['size']}")
    return stem


def earlier_identities(identity: Json) -> Iterator[Json]:
    """Yield what format 2 may have hashed for a run. With a fine-tuned transformer, that included `cpu_bf16`."""
    yield identity
    for value in (False, True):
        yield identity | {"recipe": identity["recipe"] | {"cpu_bf16": value}}


def earlier_names(name: str, hashes: list[str], settings: Json, origins: Json, split_seed: int) -> Iterator[str]:
    """Yield the names that earlier releases may have given a run, for finding its interrupted directory.

    hashes: those of its `earlier_identities`.
    origins: those of its treebanks, by name, as a record has them.
    """
    stem = earlier_stem(name, settings)
    yield from (f"{stem}-{each}" for each in hashes)
    old = json.loads(json.dumps(without_early_defaults(settings))) | {"revision": 1}
    for section, omitted in (*_OMITTED.items(), ("embedding", _OMITTED_OF_TRANSFORMERS)):
        old[section] = {key: value for key, value in old[section].items() if omitted.get(key) != value}
    if old["recipe"]["name"] not in ("transformer", "tuned"):  # only these set it
        old["recipe"].pop("cpu_bf16", None)
    if old["predict"] == {"name": "trees"}:
        del old["predict"]
    if _attends_locally(old):
        old["embedding"]["unpacked"] = True
    for component in _components(old):
        if component["_target_"] == "Uncertainty" and "weight_decay" in old["recipe"]:
            old["undecayed_weighting"] = True
        if module := _MODULE_OF_CLASS.get(component["_target_"]):
            component["_target_"] = f"{_OWN_CLASSES}{module}.{component['_target_']}"
    for role, dataset in old["data"].items():
        origin = origins.get(dataset["name"], {})
        if origin.get("copies"):
            dataset["without_copies"] = dataset["training"]
        if "folds" in old or "fold" in dataset or role == "unlabelled":
            del dataset["evaluation"]
        elif origin["files"].keys() != _SPLITS:
            dataset["version"] = _digest(
                [*(file["checksum"] for file in origin["files"].values()), str(split_seed)], 16
            )
        del dataset["training"], dataset["sentences"], dataset["words"]
    for variant in (old, old | {"drop_copies": True}):
        yield f"{stem}-{_digest([json.dumps(variant, sort_keys=True)], 10)}"


def current_progress(state: Json) -> Json:
    """Return an interrupted run's progress, in which the first release called each best score `las`."""
    for best in state["best"].values():
        if "las" in best:
            best["score"] = best.pop("las")
    return state


def looks_whole(content: bytes, rows: int, last: bytes) -> bool:
    """Return whether a file from before there were checksums seems complete.

    It must have so many rows, unless that is 0, and its last line must start with `last`.
    """
    *lines, rest = content.split(b"\n")
    return not rest and len(lines) > 1 and rows in (0, len(lines) - 1) and lines[-1].startswith(last)


def current_manifest(stored: Json) -> Json:
    """Return a model's manifest in today's form. Format 1 told the recipe only by the run's name."""
    in_name = _RECIPE_IN_NAME.match(stored.get("run") or "")
    return {"recipe": in_name and in_name[1], "condition": stored.get("family"), **stored}


def current_tokeniser(stored: Json, with_any_spaces: Json) -> Json:
    """Return the plain part of a tokeniser's file. Version 1 said only whether tokens may hold spaces at all."""
    if "version" in stored:
        return stored
    return {"version": 1, "rules": stored["rules"], "habits": with_any_spaces if stored["inner_spaces"] else {}}


def fingerprint_tolerance(rounding: float, exact_tolerance: float) -> float:
    """Return the tolerance for a transformer's fingerprint, which version 0.1 may have computed in 8 bits.

    rounding: how far 8 bits move it on this machine, which may not use them at all.
    """
    if rounding <= exact_tolerance / 10:
        return _MOST_ROUNDING
    return min(_MOST_ROUNDING, _ROUNDING_FACTOR * rounding)


def earlier_letters(tokens: Sequence[str], words: Sequence[str]) -> str:
    """Return the letters whose digest version 0.1 kept for a sentence."""
    for forms in ([form for form in tokens if not form.startswith(("@", "http"))], words):
        if letters := "".join(filter(str.isalnum, composed("".join(forms).lower()))):
            return letters
    return "".join(words).lower()


def earlier_seen_lines(model_folder: Path, run_name: str) -> list[str]:
    """Return the lines of `seen.txt` for a model that has none.

    Version 0.1 kept a digest of each annotated sentence in the model's run, and nothing of model-labelled text.
    """
    beside = model_folder.absolute().parent
    in_adapted_folder = beside / "runs" / run_name
    return list(_seen_lines(in_adapted_folder if in_adapted_folder.is_dir() else beside, run_name))


def _seen_lines(folder: Path, name: str) -> Iterator[str]:
    try:
        record = json.loads((folder / "result.json").read_bytes())
        digests = (folder / "seen.txt").read_text("ascii", "ignore").split()
    except (OSError, ValueError):
        record, digests = {}, []
    if record.get("name") != name:
        yield "# incomplete"
        return
    if "unlabelled" in record["data"]:
        yield "# incomplete"
    yield from _lines_by_use(record, [f"{digest} 0" for digest in digests])
    teachers = [teacher for origin in record["origins"].values() for teacher in origin.get("labelled_by", ())]
    for earlier in filter(None, (record["settings"].get("init"), *teachers)):
        yield from _seen_lines(folder.with_name(earlier), earlier)


def _lines_by_use(record: Json, lines: list[str]) -> Iterator[str]:
    """Return an old model's sentence digests under their uses.

    They are stored by treebank as train, dev and test; any extra ones count as train.
    """
    for role, size in record["data"].items():
        if role == "unlabelled":
            continue
        if size["name"] not in record["scores"]:
            break
        trained = size["sentences"]
        scored = sum(int(split["sentences"]) for split in record["scores"][size["name"]].values())
        train_file = record["origins"].get(size["name"], {}).get("files", {}).get("train", {}).get("checksum", "")
        yield from (f"# trained {train_file}", *lines[:trained])
        yield from ("# scored", *lines[trained : trained + scored])
        lines = lines[trained + scored :]
    yield from ("# trained", *lines)


def current_summary(stored: Json) -> Json:
    """Migrate an adapted folder's summary. The arguments of a 0.1 summary are recovered from its commands."""
    if "rounds" in stored:
        return stored
    commands = [
        dict(word.partition("=")[::2] for word in shlex.split(line) if "=" in word) for line in stored["commands"]
    ]
    first = {"round": 1, "trees": stored["sentences"], "model": stored["model"]}
    first |= {key: stored.get(key) for key in ("winner", "las", "interval")}
    starts = [Path(_unquoted(command["init"])).name for command in commands if "init" in command]
    current = {
        "rounds": [first],
        "given": _given(commands),
        "start": f"runs/{starts[0] if starts else stored['model']}",
    }
    for final in [command for command in commands if command.get("fold") == "all"][-1:]:
        current["way"] = {key: float(final[key]) for key in ("mu", "w") if key in final} | {
            "warm": "init" in final,
            "tuned": final.get("recipe") == "transformer",
            "taught": "teacher" in final,
        }
    return stored | current


def _unquoted(value: str) -> str:
    return re.sub(r"\\(['\\$])", r"\1", value[1:-1]) if value.startswith("'") else value


def _given(commands: Sequence[dict[str, str]]) -> Json:
    """Recover `adapt`'s arguments from its commands.

    The user's overrides are those that all commands share, and that adapt does not set.
    """

    def values(pattern: str) -> list[str]:
        found = (value for command in commands for key, value in command.items() if re.fullmatch(pattern, key))
        return list(dict.fromkeys(map(_unquoted, found)))

    recipes = values("recipe")
    shared = [(key, value) for key, value in commands[0].items() if all(c.get(key) == value for c in commands)]
    return {
        "sources": values(r"\+?pairing\.(large|extra\.\w+)\.(dir|file|ud)"),
        "target": next(iter(values(r"pairing\.small\.(dir|file|ud)")), None),
        "unlabelled": next(iter(values("unlabelled")), None),
        "format": next(iter(values("unlabelled_format")), None),
        "effort": "best" if "transformer" in recipes else "standard" if "accurate" in recipes else "quick",
        "overrides": [f"{key}={value}" for key, value in shared if commands[1:] and not _SET_BY_ADAPT.fullmatch(key)],
    }
