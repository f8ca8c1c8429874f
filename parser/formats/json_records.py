"""Records as JSON Lines: an object on each line. A list of objects, or objects over many lines, will do too."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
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
_NO_RECORD = ("#", "//", "```")  # comments, and the fence around what was copied from Markdown
_SPREAD = re.compile(r"\s*(\[\s*[{\]]|\{[^\S\n]*\n)")
_RECORD_START = re.compile(r"[^\s,\[\]]")
_LINE_END = re.compile(r"\n\s*")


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
    for number, line in _record_texts(iter(blocks), name):
        try:
            yield _record(line, number, options)
        except BrokenRecord as error:
            if is_first and isinstance(error, _MissingField):
                raise DataError(f"{name}, line {number}: {error}.") from None
            problems.append(Problem(name, number, "", str(error)))
        is_first = False


def _record_texts(blocks: Iterator[str], name: str) -> Iterator[tuple[int, str]]:
    """Yield each record as one line of text, with the number of the line where it starts."""
    opening = ""
    for block in blocks:
        opening += block
        if opening.strip():
            break
    blocks = chain([opening], blocks)
    if _SPREAD.match(opening):
        yield from _spread_texts(blocks, name)
        return
    for number, line in lines_of(blocks, name, longest=MAX_RECORD):
        line = line.strip().removesuffix(",")
        if line.endswith((",}", ", }")):
            line = line.rpartition(",")[0] + "}"
        if line and not line.startswith(_NO_RECORD):
            yield number, line


def _spread_texts(blocks: Iterator[str], name: str) -> Iterator[tuple[int, str]]:
    """Here the lines do not say where a record ends, so reading cannot go on after a broken one."""
    rest, line = "", 1
    for block in chain(blocks, [None]):
        rest += block or ""
        start = 0
        while found := _RECORD_START.search(rest, start):
            line += rest.count("\n", start, found.start())
            start = found.start()
            try:
                _, stop = _DECODER.raw_decode(rest, start)
            except RecursionError:
                raise DataError(f"{name}, line {line}: {_TOO_DEEP}.") from None
            except json.JSONDecodeError as error:
                if block is not None and len(rest) - start <= MAX_RECORD:
                    break  # the next block may complete it
                raise DataError(
                    f"{name}, line {line}: the record that starts here is longer than the limit of {MAX_RECORD:,} "
                    f"characters, or is not JSON ({error.msg.removesuffix(' at')})."
                ) from None
            yield line, _LINE_END.sub(" ", rest[start:stop])
            line += rest.count("\n", start, stop)
            start = stop
        else:
            line += rest.count("\n", start)
            start = len(rest)
        rest = rest[start:]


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
