"""What a plot or a table is to show. A specification comes from a command's options, from Python or from YAML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from treeshift.analysis.records.labels import as_text
from treeshift.parser.errors import SettingsError

_LISTS_OF_COLUMNS = ("hue", "style", "panel", "rows", "columns", "best_of")
_SHARED = ("names", "order", "colours", "only", "measure", "split")  # a file may give these for all its entries
_FILE_NAME = re.compile(r"\w[\w.+-]{0,150}")


class Spec(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """What plots and tables have in common. docs/reference.md describes the keys."""

    only: list[str] = []
    measure: str = "las"
    baseline: str | None = None
    best_of: list[str] = []
    names: dict[str, str] = {}
    order: list[str] = []
    caption: str | None = None


class PlotSpec(Spec, kw_only=True, frozen=True):
    """A measure over a setting, over two settings as a heat map, or over the course of training."""

    x: str
    y: str | None = None
    hue: list[str] = []
    style: list[str] = []
    panel: list[str] = []
    split: Literal["dev", "test"] = "dev"
    scale: Literal["linear", "log", "categorical"] | None = None
    colours: dict[str, str] = {}
    panels: dict[str, str] = {}  # the title and the filter of each panel, in place of `panel`
    panels_per_row: int | None = None
    command: str | None = None  # what would fill an empty panel; `{size}` is that column's value in its filter


class TableSpec(Spec, kw_only=True, frozen=True):
    """A measure by some settings in the rows, and others in the columns."""

    rows: list[str]
    columns: list[str] = []
    split: Literal["dev", "test"] = "test"
    mean: bool = False


S = TypeVar("S", bound=Spec)


def spec_of(kind: type[S], given: Mapping[str, Any], place: str = "") -> S:
    """Return a specification. A list may be given as one text, and a value of None stands for the default."""
    values = {key: value for key, value in given.items() if value is not None}
    if "colors" in values:
        values["colours"] = values.pop("colors")
    for key in values.keys() & set(_LISTS_OF_COLUMNS):
        listed = values[key] if isinstance(values[key], list | tuple) else [values[key]]
        values[key] = [name.strip() for each in listed for name in str(each).split(",") if name.strip()]
    if isinstance(values.get("only"), str):
        values["only"] = [values["only"]]
    if isinstance(order := values.get("order"), Mapping):  # by column, as seaborn's users would write it
        values["order"] = [value for listed in order.values() for value in listed]
    if isinstance(values.get("order"), list | tuple):
        values["order"] = list(map(as_text, values["order"]))
    for key in ("names", "colours", "panels"):
        if isinstance(values.get(key), Mapping):
            values[key] = dict(_flat(values[key]))
    if unknown := values.keys() - set(kind.__struct_fields__):
        raise SettingsError(
            f"{place}There is no key {min(unknown)}. The keys are: {', '.join(kind.__struct_fields__)}."
        )
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise SettingsError(f"{place}{str(error).replace('`$.', '`')}.") from None


def _flat(names: Mapping[Any, Any]) -> list[tuple[str, str]]:
    """Flatten nested display names, so that `method: {pooled: Pooling}` becomes `method=pooled: Pooling`."""
    pairs = []
    for key, value in names.items():
        inner = {f"{key}={as_text(k)}": v for k, v in value.items()} if isinstance(value, Mapping) else {key: value}
        pairs += [(as_text(name), "" if text is None else as_text(text)) for name, text in inner.items()]
    return pairs


def read_specs(text: str | bytes, place: Path | str) -> dict[str, Spec]:
    """Return the plots and tables that a YAML file lists, by the names of their files."""
    import yaml  # slow to import

    try:
        content = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise SettingsError(f"{place} is not valid YAML: {' '.join(str(error).split())}") from None
    layout = "It needs `plots:` or `tables:`, with an entry under the name of each file to write."
    if not isinstance(content, dict) or not (content.get("plots") or content.get("tables")):
        raise SettingsError(f"{place} lists nothing. {layout}")
    if unknown := content.keys() - {"plots", "tables", "colors", *_SHARED}:
        raise SettingsError(f"{place} has the unknown key {min(map(str, unknown))}. {layout}")
    specs: dict[str, Spec] = {}
    for section, kind in (("plots", PlotSpec), ("tables", TableSpec)):
        entries = content.get(section) or {}
        if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
            raise SettingsError(f"{place}: `{section}` must map each file's name to its keys.")
        shared = {key: content.get(key) for key in _SHARED if key in kind.__struct_fields__}
        shared |= {"colours": content["colors"]} if "colors" in content and kind is PlotSpec else {}
        for name, entry in ((str(name), entry) for name, entry in entries.items()):
            if not _FILE_NAME.fullmatch(name) or name in (*specs, "runs", "notes", "index"):
                raise SettingsError(f"{place}: {name!r} cannot name a file here. Use a new name of letters and digits.")
            both = (key for key in ("names", "colours") if all(isinstance(d.get(key), dict) for d in (shared, entry)))
            merged = shared | entry | {key: shared[key] | entry[key] for key in both}
            specs[name] = spec_of(kind, merged, f"{place}, {name}: ")
    return specs
