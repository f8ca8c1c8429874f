"""How a setting is declared: its type and range, its meaning, and when a run does not read it."""

import dataclasses
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args

from msgspec import Meta

from treeshift.conf.inactive_settings import Unread

# A description completes the sentence "KEY must be ...".
Count = Annotated[int, Meta(ge=1, description="at least 1")]
Index = Annotated[int, Meta(ge=0, le=2**63 - 1, description="at least 0")]
Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max, description="at least 0")]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max, description="above 0")]
Rate = Annotated[float, Meta(ge=0, lt=1, description="at least 0 and below 1")]
Share = Annotated[float, Meta(ge=0, le=1, description="between 0 and 1")]


def one_of(*options: str) -> Meta:
    """Return the constraint that a text is one of these, since Hydra's schemas know no `Literal`."""
    return Meta(pattern=rf"\A({'|'.join(map(re.escape, options))})\Z", description=" or ".join(options))


class About(NamedTuple):
    """What is declared of a setting besides its type and its default."""

    meaning: str
    unread: tuple[Unread, ...]
    only_with: str | None
    hashed: bool


def setting(default: Any, meaning: str, *unread: Unread, only_with: str | None = None, hashed: bool = True) -> Any:
    """Return the dataclass field of a setting. A `default` that can be called is a factory.

    unread: the situations in which giving it earns a notice.
    only_with: "domains" or "treebanks", if it is refused with the other kind of pairing.
    hashed: whether it can change a result.
    """
    metadata = {"about": About(meaning, unread, only_with, hashed)}
    if callable(default):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Setting(NamedTuple):
    """One setting, under its full key."""

    key: str  # dotted
    type: Any
    default: Any
    about: About

    @property
    def wanted(self) -> str | None:
        """Return the setting's range in words, if it has one."""
        inner = (part for member in get_args(self.type) for part in (member, *get_args(member)))
        return next((part.description for part in inner if isinstance(part, Meta)), None)


@cache
def settings_of(section: type, prefix: str = "") -> tuple[Setting, ...]:
    """Return every setting of a config class and of the sections within it."""

    def found() -> Iterator[Setting]:
        for field in dataclasses.fields(section):
            if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
                yield from settings_of(field.type, f"{prefix}{field.name}.")
            elif about := field.metadata.get("about"):
                default = field.default_factory() if callable(field.default_factory) else field.default
                yield Setting(prefix + field.name, field.type, default, about)

    return tuple(found())
