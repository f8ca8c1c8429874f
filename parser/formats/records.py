"""What records have in common, whether they come as JSON Lines or as CSV."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from treeshift.parser.formats.documents import Document

MAX_RECORD = 1_000_000  # characters, as the record is written
_NO_TEXT = re.compile("[\ud800-\udfff\x00]")
_MOST_NAMES = 30


class BrokenRecord(Exception):
    """One record cannot be read. The message says why, and its reader adds the file and the line."""


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """Which fields of a record are read, and how."""

    text_field: str = "text"
    id_field: str | None = "id"  # if None, a record's id is the number of its line
    split: bool = True  # its text may have several sentences


def field_named(wanted: str, names: Collection[str]) -> str | None:
    """Return the name that is `wanted`, in whatever letter case. The exact spelling comes first."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(alike) > 1:
        raise BrokenRecord(f"both {alike[0]!r} and {alike[1]!r} could be the field {wanted!r}. Name one exactly")
    return alike[0] if alike else None


def missing_field(wanted: str, names: Collection[str], options: RecordOptions) -> str:
    """Return the message for a field that is not among these names."""
    listed = ", ".join(repr(name[:60]) for name in list(names)[:_MOST_NAMES]) or "none"
    remedy = "Name the one with the text by --text-field"
    if wanted != options.text_field:
        remedy = "Name the one with the id by --id-field, or add --line-ids to number the records by their lines"
    return f"there is no field {wanted!r}. The fields are {listed}. {remedy}"


def record(record_id: str, text: str, fields: str, line: int, options: RecordOptions) -> Document:
    """Return a record as a document."""
    record_id = record_id.strip()
    if not record_id:
        raise BrokenRecord("its id is empty")
    for role, value in (("id", record_id), ("text", text)):
        if found := _NO_TEXT.search(value):
            fault = "a NUL" if found[0] == "\x00" else "half of a surrogate pair"
            raise BrokenRecord(f"its {role} has {fault} at character {found.start():,}")
    return Document("record", record_id, line, text, is_one_sentence=not options.split, fields=fields)
