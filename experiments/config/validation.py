"""From a composed config to a checked one. All mistakes are reported at once, each by its key."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import reduce
from operator import attrgetter
from typing import Any

import msgspec

from treeshift.conf.declarations import Setting, Share, settings_of
from treeshift.conf.schema import Config, TreebankConfig
from treeshift.experiments.config.caching import cached_by_value
from treeshift.parser.errors import SettingsError
from treeshift.parser.training.domain_sampling import percent_hint

# The keys of `network.PREDICTORS`, for checks that must not wait for torch to load.
PREDICTOR_NAMES = ("trees", "upos", "xpos", "feats", "lemmas")

_TIED = [(setting, attrgetter(setting.key)) for setting in settings_of(Config) if setting.about.only_with]
_ELSEWHERE = {
    "domains": "; it is for pairing=ewt_gum or pairing=domains",
    "treebanks": ". Use small_size",
}


def checked(plain: dict[str, Any]) -> Config:
    """Return a resolved config, which lacks Hydra's own section, as a typed one; or raise with all its mistakes."""
    if strange := _first_unknown_key({key: value for key, value in plain.items() if _may_be_unknown(key, value)}):
        raise SettingsError(unknown_key(strange))
    problems = list(_size_problems(plain))
    try:
        config = msgspec.convert(plain, Config)
    except msgspec.ValidationError as error:
        found = [problem for each in settings_of(Config) if (problem := value_problem(each, _value(plain, each)))]
        raise SettingsError("\n".join([*(found or [f"The config is malformed: {error}."]), *problems])) from None
    config.pairing.extra = {name: _treebank(name, source) for name, source in config.pairing.extra.items()}
    if problems := [*problems, *_joint_problems(config)]:
        raise SettingsError("\n".join(problems))
    return config


def _may_be_unknown(key: str, value: Any) -> bool:
    return isinstance(value, dict) or key not in Config.__dataclass_fields__


@cached_by_value
def _first_unknown_key(sections: dict[str, Any]) -> str | None:
    return next(_unknown_keys(sections, Config), None)


def _unknown_keys(plain: Any, section: Any, prefix: str = "") -> Iterator[str]:
    """Yield the keys that the schema lacks. Hydra's + adds them even to a typed section."""
    for key, value in plain.items() if isinstance(plain, dict) else ():
        if (field := section.__dataclass_fields__.get(key)) is None:
            yield f"{prefix}{key}"
        elif isinstance(value, dict) and is_dataclass(field.type):
            yield from _unknown_keys(value, field.type, f"{prefix}{key}.")
        elif isinstance(value, dict) and field.type == dict[str, TreebankConfig]:
            for name, source in value.items():
                yield from _unknown_keys(source, TreebankConfig, f"{prefix}{key}.{name}.")


def unknown_key(key: str, others: Iterable[str] = ()) -> str:
    """Return the message for a key that does not exist, with the nearest one that does."""
    known = [*(each.key for each in settings_of(Config)), *Config.__dataclass_fields__, *others, "+experiment"]
    close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    return f"There is no setting {key!r}." + (f" Did you mean {close[0]}?" if close else "")


def value_problem(setting: Setting, value: Any) -> str | None:
    """Return what is wrong with a setting's value, if anything is."""
    try:
        msgspec.convert(value, setting.type)
    except msgspec.ValidationError as error:
        shown, share = f"{value:g}" if isinstance(value, float) else value, setting.type == Share | None
        hint = percent_hint(setting.key, value) if share and isinstance(value, int | float) else ""
        return (
            f"{setting.key} must be {setting.wanted}, got {shown}.{hint}"
            if setting.wanted
            else f"{setting.key}: {error}."
        )
    return None


def _value(plain: dict[str, Any], setting: Setting) -> Any:
    try:
        return reduce(lambda node, key: node[key], setting.key.split("."), plain)
    except (KeyError, TypeError):
        return setting.default


def _treebank(name: str, plain: Any) -> TreebankConfig:
    known = TreebankConfig.__dataclass_fields__
    if not isinstance(plain, dict) or not plain.keys() <= known.keys():
        raise SettingsError(f"pairing.extra.{name} takes the keys {', '.join(known)}; got {plain}.")
    texts: dict[str, Any] = {key: None if value is None else str(value) for key, value in plain.items()}
    return TreebankConfig(**texts)


def _size_problems(plain: dict[str, Any]) -> Iterator[str]:
    for key in ("size", "small_size"):
        size = plain.get(key, "full")
        if not (size == "full" or (type(size) is int and size > 0) or (size is None and key == "small_size")):
            yield f"{key} must be a number of sentences, such as 4000, or full; got {size}."


def _fold_problems(config: Config) -> Iterator[str]:
    pairing, fold = config.pairing, config.fold
    if any(each.folds for each in (pairing.large, *pairing.extra.values(), *pairing.sources.values())):
        yield "Only the small treebank is cross-validated: set pairing.small.folds."
    count = pairing.n_folds if pairing.cross_validate else pairing.small.folds
    if not count:
        if fold != 0:
            yield f"fold has no effect on pairing={pairing.name}, which has no domains and no small.folds."
    elif not (type(fold) is int and 0 <= fold < count) and (fold != "all" or pairing.cross_validate):
        or_all = "" if pairing.cross_validate else ", or all"
        yield f"fold must be from 0 to {count - 1}{or_all}, got {fold}."


def _joint_problems(config: Config) -> Iterator[str]:
    pairing = config.pairing
    if config.embedding.transformer and not config.embedding.model:
        yield "embedding.model must name a hub model or a folder."
    teachers = config.teacher if isinstance(config.teacher, list) and config.teacher else [config.teacher]
    if config.teacher is not None and not all(isinstance(place, str) for place in teachers):
        yield f"teacher must be a run's folder, or a list of them; got {config.teacher}."
    if config.teacher is not None and config.unlabelled is None:
        yield "teacher and unlabelled go together: the run that labels, and the text that it labels."
    wanted = config.predict.outputs
    if (unknown := [name for name in wanted if name not in PREDICTOR_NAMES]) or wanted[:1] != ["trees"]:
        more, got = ", ".join(PREDICTOR_NAMES[1:]) or "nothing", ", ".join(unknown or wanted)
        yield f"predict.outputs must start with trees, and may add {more}; got {got}."
    if config.embedding.tags and (config.predict.tokeniser or {"upos", "xpos"} & set(wanted)):
        yield (
            f"predict={config.predict.name} reads no gold column, but embedding={config.embedding.name} needs tags. "
            "Use embedding=word_char, word or bert."
        )
    kind = "domains" if pairing.cross_validate else "treebanks"
    for setting, read in _TIED:
        if setting.about.only_with != kind and read(config) and read(config) != setting.default:
            yield f"{setting.key} has no effect on pairing={pairing.name}{_ELSEWHERE[str(setting.about.only_with)]}."
    yield from _fold_problems(config)
    if not pairing.cross_validate:
        return
    if pairing.discover and (pairing.keep or not (pairing.corpus or pairing.sources)):
        yield "pairing.discover divides pairing.corpus or pairing.sources, and cannot go with pairing.keep."
    if config.folds == "authors" and not config.folds_dir:
        yield "folds=authors needs folds_dir: the folder of sentence id lists (see docs/data.md)."
    if config.folds_dir and config.folds not in (None, "authors"):
        yield f"folds_dir has no effect with folds={config.folds}."
    if config.leak and config.folds != "document":
        yield "leak=true needs folds=document."
    if pairing.extra or TreebankConfig() != pairing.large or TreebankConfig() != pairing.small:
        yield (
            f"pairing={pairing.name} has domains, not large, small or extra treebanks. "
            "A stand-in goes in pairing.sources.NAME.dir."
        )
