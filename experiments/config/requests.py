"""How a workflow asks for runs: as typed values, in place of override strings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from treeshift.conf.schema import TreebankConfig

Value = str | int | float | bool


@dataclass(frozen=True, kw_only=True)
class Request:
    """Typed overrides that a workflow asks for.

    Each field sets the config key of its name, unless a comment names another.

    A field that is not set leaves its key alone. `w`, `mu` and `fold` hold several values, which are swept.
    """

    large: TreebankConfig | None = None  # pairing.large
    extra: tuple[TreebankConfig, ...] = ()  # pairing.extra
    small: TreebankConfig | None = None  # pairing.small
    predict: str | None = None
    embedding: str | None = None
    recipe: str | None = None
    recipe_values: Mapping[str, float] = field(default_factory=dict)  # the recipe's keys
    method: str | None = None
    trains_on: str | None = None  # method.trains_on
    domain_dim: int | None = None  # method.domain_dim
    w: tuple[float, ...] = ()
    mu: tuple[float, ...] = ()
    fold: tuple[int | Literal["all"], ...] = ()
    size: int | None = None
    small_size: int | None = None
    subset: str | None = None
    hold_out: Path | None = None
    init: Path | None = None
    teacher: Path | None = None
    unlabelled: Path | None = None
    unlabelled_format: str | None = None
    unlabelled_size: int | None = None
    threads: int | None = None
    save_model: bool | None = None
    out_dir: Path | None = None
    settings: Mapping[str, Value | None] = field(default_factory=dict)  # any further keys, as overrides name them

    def __or__(self, other: "Request") -> "Request":
        """Return both requests as one. Where both set a key, the other wins."""
        chosen = {name: value for name, value in vars(other).items() if value not in (None, ())}
        chosen["recipe_values"] = {**self.recipe_values, **other.recipe_values}
        chosen["settings"] = {**self.settings, **other.settings}
        return replace(self, **chosen)

    def by_key(self) -> dict[str, tuple[Value, ...]]:
        """Return the values that are set, by their config keys. A key that the config lacks starts with +."""
        own = dict(vars(self))
        settings = {key: (value,) for key, value in own.pop("settings").items()}
        treebanks = {"pairing.large": own.pop("large")}
        for number, treebank in enumerate(own.pop("extra"), 2):
            treebanks[f"+pairing.extra.source{number}"] = treebank
        treebanks["pairing.small"] = own.pop("small")
        values: dict[str, Any] = {}
        for key, treebank in treebanks.items():
            if treebank:
                values |= {f"{key}.{name}": value for name, value in vars(treebank).items()}
        for name, value in own.items():
            if name == "recipe_values":
                values |= {f"recipe.{key}": number for key, number in value.items()}
            elif name in ("trains_on", "domain_dim"):
                values[f"method.{name}"] = value
            else:
                values[name] = str(value.expanduser().absolute()) if isinstance(value, Path) else value
        chosen = {key: value for key, value in values.items() if value not in (None, ())}
        return {key: value if isinstance(value, tuple) else (value,) for key, value in chosen.items()} | settings
