"""Expanding overrides and presets into configs, without composing each one.

Hydra takes about a tenth of a second to compose a config. It is asked only once for each
combination of config groups; plain values are then set on that config, through the schema.
"""

import copy
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from treeshift.conf.schema import Config
from treeshift.experiments.config.auto_defaults import implied
from treeshift.experiments.config.hydra_internals import (
    ConfigLoader,
    compose,
    group_names,
    option_names,
    sweep_length,
    sweep_values,
    user_config_files,
)
from treeshift.experiments.config.overrides import (
    Assignment,
    key_of,
    literal,
    parse,
    quoted,
    require_quoted_text,
    written,
)
from treeshift.experiments.config.requests import Value
from treeshift.experiments.config.validation import unknown_key
from treeshift.parser.errors import SettingsError

_SWEEPING_GROUPS = ("loss_weight", "sampling_weight", "seeds")  # their options may bring an axis
_PLAIN_INTERPOLATION = re.compile(r"\$\{(\w+)[\w.]*\}")


@dataclass(frozen=True)
class Axis:
    """An axis is one key of a sweep, with its values."""

    key: str
    override: str  # all its values, as they are typed
    lines: list[str]  # one override for each value
    values: list[Any]
    composed: bool  # Hydra must apply it: a group, `init`, or a key that is added, deleted or merged into


@dataclass(frozen=True)
class Point:
    """A point is one combination of values, as its overrides and as its resolved config."""

    overrides: list[str]
    config: dict[str, Any]
    implied: Sequence[str] = ()  # those of the overrides that go without saying
    inapplicable: Collection[str] = ()  # keys that were given for another option of a swept group
    auto_precision: str | None = None  # what `precision=auto` means, if the run is for another machine

    @property
    def given(self) -> list[str]:
        """Return the overrides that a user would type."""
        return [line for line in self.overrides if line not in self.implied]


Axes = dict[str, Axis]  # by key


class Grid:
    """A grid expands overrides into points. `hydra_overrides`, such as a search path, go into every composition.

    `master` is the launch's own config. It names the primary config, and holds the one value of `${now:...}`.
    """

    def __init__(
        self, loader: ConfigLoader, hydra_overrides: Sequence[str] = (), master: DictConfig | None = None
    ) -> None:
        self.loader, self.hydra_overrides, self.master = loader, hydra_overrides, master
        self._most = master.hydra.sweeper.get("max_points", None) if master else math.inf
        if not isinstance(self._most, int | float):
            raise SettingsError(f"hydra.sweeper.max_points must be a number, got {self._most}.")
        self._axes: dict[str, Axis] = {}
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    @cached_property
    def _groups(self) -> set[str]:
        return group_names(self.loader)

    @cached_property
    def _recipes(self) -> list[str]:
        return option_names(self.loader, "recipe")

    def compose(self, lines: Sequence[str]) -> DictConfig:
        """Return the config with these overrides. Hydra composes it only once, since that is slow."""
        if (key := tuple(lines)) not in self._composed:
            self._composed[key] = self._compose(lines)
        return copy.deepcopy(self._composed[key])

    def _compose(self, lines: Sequence[str]) -> DictConfig:
        try:
            name = self.master.hydra.job.config_name if self.master else "config"
            config = compose(self.loader, name, [*self.hydra_overrides, *lines])
            files = user_config_files(self.loader, name, [*self.hydra_overrides, *lines])
        except Exception as error:  # Hydra also raises plain errors for bad input
            raise SettingsError(explain(error)) from None
        for path in files:
            require_quoted_text(path)
        if self.master:
            OmegaConf.copy_cache(self.master, config)
        return config

    def _completed(self, lines: Sequence[str]) -> tuple[list[str], DictConfig]:
        """Return the overrides that these imply, such as a recipe's embedding, and the config composed with both."""
        config = self.compose(lines)
        try:
            added = implied(config, self._recipes)
        except OmegaConfBaseException as error:
            raise SettingsError(explain(error)) from None
        given = {key_of(line) for line in lines}
        added = [line for line in added if key_of(line) not in given]
        return added, self.compose([*added, *lines]) if added else config

    def _require_room(self, points: float) -> None:
        if points > self._most:
            raise SettingsError(
                f"This grid has more than the limit of {self._most:,} points. Split it, or raise "
                "hydra.sweeper.max_points."
            )

    def points(self, given: Axes) -> Iterator[Point]:
        """Yield every point. The given axes replace a preset's. `+experiment=a,b` gives both whole grids.

        1. Each combination of the given config groups is composed, which brings in any preset.
        2. Each of that preset's grids adds its own axes, and those of them that are groups are composed too.
        3. The plain values are varied on each of those configs.
        """
        self._require_room(_size(given.values()))
        parts = [
            part
            for groups in _combinations([axis for axis in given.values() if axis.composed])
            for part in self._parts(groups, given)
        ]
        self._require_room(sum(_size(part.plain) for part in parts))
        for part, inapplicable in zip(parts, _inapplicable(parts)):
            self._require_same_launcher(part)
            plain = [axis for axis in part.plain if axis.key not in inapplicable]
            for point in _vary(part.config, [*part.implied, *part.lines], plain):
                yield replace(point, implied=part.implied, inapplicable=inapplicable)

    def _parts(self, groups: list[str], given: Axes) -> Iterator["_Part"]:
        """Yield the composed configs, with their remaining axes, for one combination of config groups."""
        base_implied, base = self._completed(groups)
        asked = self._asked([line for line in groups if key_of(line) in _SWEEPING_GROUPS])
        listed = base.hydra.sweeper.get("grids") or [{}]
        grids = [self._preset(grid) for grid in (listed if isinstance(listed, Sequence) else [str(listed)])]
        shared = self._preset(base.hydra.sweeper.params)
        of_single_grids = {key for grid in grids for key in grid} - shared.keys()
        for grid in grids:
            # A key that some grids sweep goes only to those: mu=0.2 must not join a preset's grid over w.
            own = {key: axis for key, axis in (asked | given).items() if key in grid or key not in of_single_grids}
            outer = [line for line in groups if parse(line).key_or_group in own]
            axes = shared | grid
            for inner in _combinations([axis for key, axis in axes.items() if axis.composed and key not in own]):
                if inner or outer != groups:
                    implied_lines, config = self._completed([*inner, *outer])
                else:  # each grid sets its values on the config
                    implied_lines, config = base_implied, copy.deepcopy(base) if len(grids) > 1 else base
                values = self._preset(config.hydra.sweeper.params) | axes | own
                yield _Part(config, implied_lines, [*inner, *outer], [a for a in values.values() if not a.composed])

    def _require_same_launcher(self, part: "_Part") -> None:
        """Raise if a preset asks for a different Hydra launcher, since a command has only one."""
        for key in ("hydra.launcher", "hydra.job.env_set"):
            if self.master and _raw(part.config, key) != _raw(self.master, key):
                raise SettingsError(
                    f"{' '.join(part.lines)} has another {key} than the rest of this sweep, and one command has one "
                    "launcher. Launch it by itself, with any `cluster` on the command line."
                )

    def _asked(self, groups: Sequence[str]) -> Axes:
        """Return the sweep axes that these config options define. They are composed without the sweep's launcher."""
        alone = Grid(self.loader, [line for line in self.hydra_overrides if "hydra.launcher." not in line], self.master)
        return self._preset(alone.compose(groups).hydra.sweeper.params) if groups else {}

    def _preset(self, params: Any) -> Axes:
        if not isinstance(params or {}, Mapping):
            raise SettingsError(
                "hydra.sweeper.params maps keys to their values, and hydra.sweeper.grids lists such maps."
            )
        lines = (f"{key}={'null' if value is None else value}" for key, value in (params or {}).items())
        return self.read(list(map(quoted, lines)))

    def axes_of(self, values_by_key: Mapping[str, Sequence[Value]]) -> Axes:
        """Return the axes of typed values."""
        axes = {}
        for prefixed, values in values_by_key.items():
            key = prefixed.lstrip("+")
            texts = [written(value) for value in values]
            axes[key] = Axis(
                key,
                override=f"{prefixed}={','.join(texts)}",
                lines=[f"{prefixed}={text}" for text in texts],
                values=[literal(value) if isinstance(value, str) else value for value in values],
                composed=self._needs_composing(prefixed),
            )
        return axes

    def _needs_composing(self, prefixed_key: str) -> bool:
        return prefixed_key in (*self._groups, "init") or prefixed_key.startswith(("hydra", "+", "~"))

    def read(self, lines: Sequence[str]) -> Axes:
        """Return the axes of overrides as they are typed."""
        for line in lines:
            if line not in self._axes:
                self._axes[line] = self._axis(line)
        return {self._axes[line].key: self._axes[line] for line in lines}

    def _axis(self, line: str) -> Axis:
        override = parse(line)
        key, lines = override.key_or_group, [line]
        if override.is_sweep_override():
            if override.is_interval_sweep():
                raise SettingsError(
                    f"{line}: sweep over a list of values or a range(); for a search, see `treeshift tune`."
                )
            if (length := sweep_length(override)) == math.inf:
                raise SettingsError(f"{line} never ends: a range needs finite ends, and a step other than 0.")
            self._require_room(length)
            try:
                lines = [f"{override.get_key_element()}={value}" for value in sweep_values(override, self.loader)]
            except (ValueError, TypeError, ArithmeticError) as error:
                raise SettingsError(f"{line}: {error}.") from None
            if not lines:
                raise SettingsError(f"{line} holds no values.")
        values = [parse(each).value() for each in lines]
        if key in self._groups and any(isinstance(value, list) for value in values):
            raise SettingsError(f"{line} would merge these into one. To run each, leave out the brackets.")
        if key in self._groups and not line.startswith("~") and not all(isinstance(v, str | dict) for v in values):
            raise SettingsError(f"{line}: {key} must be one of {', '.join(self.loader.get_group_options(key))}.")
        merges = any(isinstance(value, dict) for value in values)
        return Axis(key, line, lines, values, self._needs_composing(Assignment.of(line).prefixed_key) or merges)


@dataclass(frozen=True)
class _Part:
    """The points of a sweep that share one composed config."""

    config: DictConfig
    implied: list[str]
    lines: list[str]  # the overrides that it was composed with
    plain: list[Axis]


def _raw(config: DictConfig, key: str) -> Any:
    return OmegaConf.to_container(OmegaConf.select(config, key))


def _inapplicable(parts: Sequence[_Part]) -> list[set[str]]:
    """Return for each part the swept arguments that its component lacks, but another part's component has."""
    arguments = {axis.key for part in parts for axis in part.plain if is_argument(axis.key)}
    present = [
        arguments.intersection(_keys(OmegaConf.to_container(part.config))) if arguments else set() for part in parts
    ]
    return [set().union(*present) - own for own in present]


def is_argument(key: str) -> bool:
    """Return whether a key is the argument of a component, and so exists only under some options of its group."""
    groups = ("loss_weight", "sampling_weight", "task_schedule", "method.sampler", "auxiliary", "encoder", "metrics")
    return key.startswith(tuple(f"{group}." for group in groups))


def for_master(lines: Sequence[str], loader: ConfigLoader) -> list[str]:
    """Return equivalent overrides under which Hydra's launch config is the config of the first point.

    Hydra composes that config without the swept keys. It would lack a swept preset's launcher, and a swept
    component's arguments. A later override of a key replaces an earlier one, so the first value can go in front.
    """
    changed = []
    for line in lines:
        override, assignment = parse(line), Assignment.of(line)
        key, value = assignment.prefixed_key, assignment.value
        if not override.is_sweep_override():
            changed.append(f"{key}=choice({value})" if is_argument(key) else line)
        elif override.key_or_group in group_names(loader) and not override.is_interval_sweep():
            changed += [*(f"{key}={first}" for first in sweep_values(override, loader)[:1]), line]
        else:
            changed.append(line)
    return changed


def _size(axes: Iterable[Axis]) -> int:
    return math.prod(len(axis.lines) for axis in axes)


def _combinations(axes: Sequence[Axis]) -> Iterator[list[str]]:
    return map(list, itertools.product(*(axis.lines for axis in axes)))


def _vary(config: DictConfig, fixed: list[str], axes: Sequence[Axis]) -> Iterator[Point]:
    """Yield a point for each combination of plain values on one composed config.

    Each top-level section is converted once for each combination that can change it.
    """
    keys = [str(key) for key in config if key != "hydra"]
    if unknown := [key for key in keys if key not in Config.__dataclass_fields__]:
        raise SettingsError(unknown_key(unknown[0]))
    influences = _influences(config, keys, axes)
    sections: dict[tuple[Any, ...], Any] = {}
    applied = [-1] * len(axes)

    def section(key: str, choice: Sequence[int]) -> Any:
        place = (key, *(choice[number] for number in influences[key]))
        if place not in sections:
            for number in influences[key]:
                if applied[number] != choice[number]:
                    _apply(config, axes[number], choice[number])
                    applied[number] = choice[number]
            try:
                node = config[key]
                sections[place] = OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node
            except OmegaConfBaseException as error:
                raise SettingsError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None
        return sections[place]

    for axis in axes:  # also one whose key is in no section
        _apply(config, axis, 0)
    first = {key: section(key, [0] * len(axes)) for key in keys}
    varying = [key for key in keys if any(len(axes[number].lines) > 1 for number in influences[key])]
    for choice in itertools.product(*(range(len(axis.lines)) for axis in axes)):
        lines = [axis.lines[index] for axis, index in zip(axes, choice)]
        yield Point([*fixed, *lines], first | {key: section(key, choice) for key in varying})


def _apply(config: DictConfig, axis: Axis, index: int) -> None:
    try:
        OmegaConf.update(config, axis.key, axis.values[index])
    except (ConfigAttributeError, ConfigKeyError):
        raise SettingsError(unknown_key(axis.key, _keys(OmegaConf.to_container(config)))) from None
    except (OmegaConfBaseException, ValueError, TypeError, LookupError, AssertionError) as error:
        raise SettingsError(f"{axis.lines[index]}: {str(error).partition(chr(10))[0]}.") from None


def _influences(config: DictConfig, keys: Sequence[str], axes: Sequence[Axis]) -> dict[str, list[int]]:
    """Return for each section the axes that set something in it, or in a section that it interpolates."""
    raw = cast(dict[str, Any], OmegaConf.to_container(config))
    homes = [axis.key.partition(".")[0] for axis in axes]
    texts = {key: str([raw[key], *(a.values for a, home in zip(axes, homes) if home == key)]) for key in keys}
    influences = {}
    for key, text in texts.items():
        named = _PLAIN_INTERPOLATION.findall(text)
        direct = len(named) == text.count("${") and not any("${" in texts.get(name, "${") for name in named)
        influences[key] = [number for number, home in enumerate(homes) if not direct or home in (key, *named)]
    return influences


def _keys(node: Any, prefix: str = "") -> Iterator[str]:
    for name, value in node.items():
        yield f"{prefix}{name}"
        if isinstance(value, dict) and name != "hydra":
            yield from _keys(value, f"{prefix}{name}.")


def explain(error: BaseException) -> str:
    """Return Hydra's message and its cause on one line, without the search path."""
    cause = error if isinstance(error, OmegaConfBaseException) else error.__cause__
    if isinstance(cause, ConfigKeyError | ConfigAttributeError) and cause.full_key:
        return unknown_key(cause.full_key)
    parts = [] if cause is error else [str(error).partition("Config search path")[0]]
    if isinstance(cause, OmegaConfBaseException):
        parts.append(f"{cause.full_key}: {str(cause).splitlines()[0]}")
    if isinstance(error, MissingConfigException) and Path("conf").is_dir():
        parts.append("For the configs in this folder's conf/, add --config-dir conf.")
    if "@experiment." in str(error):
        parts.append("An experiment's file must have `# @package _global_` as its first line.")
    if not isinstance(error, HydraException | OmegaConfBaseException):
        parts = [f"{type(error).__name__}: {error}", "(HYDRA_FULL_ERROR=1 shows where)"]
    return " ".join(" ".join(parts).split())
