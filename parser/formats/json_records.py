"""Records as JSON Lines: an object on each line."""

import json
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from treeshift.parser.errors import DataError
from treeshift.parser.formats.documents import Document
from treeshift.parser.formats.problems import Problem
from treeshift.parser.formats.records import (
    MAX_RECORD,
    BrokenRecord,
    RecordOptions,
    field_named,
    missing_field,
    record,
)
from treeshift.parser.formats.textfile import encoding_problem, lines_of

MAX_NESTING = 100
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"


class _Number(str):
    """This is a number as it was written, so that an id keeps its every digit."""


class _MissingField(BrokenRecord):
    pass


# pandas writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=lambda name: None)


def stream_json_records(
    blocks: Iterable[str], name: str, problems: list[Problem], options: RecordOptions
) -> Iterator[Document]:
    """Yield the sound records, and add the others to `problems`. If the first lacks a field, the file is refused."""
    is_first = True
    for number, line in lines_of(_as_lines(blocks, name), name, longest=MAX_RECORD):
        if not (line := line.strip()):
            continue
        try:
            yield _record(line, number, options)
        except BrokenRecord as error:
            if is_first and isinstance(error, _MissingField):
                raise DataError(f"{name}, line {number}: {error}.") from None
            problems.append(Problem(name, number, "", str(error)))
        is_first = False


def _as_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Yield the blocks, unless their start shows that the records are not one on each line."""
    blocks = iter(blocks)
    for block in blocks:
        start = block.lstrip()
        is_list = start.startswith("[") and start[1:].lstrip()[:1] in ("{", "]")
        if is_list or start.partition("\n")[0].rstrip() == "{":
            command = f"jq -c {shlex.quote('.[]' if is_list else '.')} {shlex.quote(name)} > records.jsonl"
            raise DataError(f"{name}, line 1: this is JSON, but not a record on each line. `{command}` makes it so.")
        yield block
        if start:
            break
    yield from blocks


def _record(line: str, number: int, options: RecordOptions) -> Document:
    fields = _decoded(line)
    text = _field(fields, options.text_field, options)
    if text is not None and type(text) is not str:
        raise BrokenRecord(f"its field {options.text_field!r} is not a string")
    record_id = None
    if options.id_field is not None:
        record_id = _field(fields, options.id_field, options)
        if not isinstance(record_id, str):
            raise BrokenRecord(f"its field {options.id_field!r} is neither a string nor a number")
    return record(record_id, text or "", line, number, options)


def _decoded(line: str) -> dict[str, Any]:
    if message := encoding_problem(line):
        raise BrokenRecord(message)
    try:
        fields = _DECODER.decode(line)
    except RecursionError:
        raise BrokenRecord(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BrokenRecord(f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.colno:,})") from None
    if line.count("[") + line.count("{") > MAX_NESTING and _depth(fields) > MAX_NESTING:
        raise BrokenRecord(_TOO_DEEP)
    if not isinstance(fields, dict):
        raise BrokenRecord("it is not a JSON object, with named fields between { and }")
    return fields


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while containers := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return depth


def _field(fields: dict[str, Any], wanted: str, options: RecordOptions) -> Any:
    """Return a field's value. A name such as `data.text` leads into an inner object."""
    path = wanted
    while (name := field_named(path, fields)) is None:
        outer, _, path = path.partition(".")
        name = field_named(outer, fields) if path else None
        if name is None or not isinstance(fields[name], dict):
            raise _MissingField(missing_field(wanted, fields, options))
        fields = fields[name]
    return fields[name]
