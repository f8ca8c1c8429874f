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
_COMMENT = ("#", "//")
# A list, or an object that goes on in the next line.
_SPREAD = re.compile(r'(?P<comments>(?:\s*(?:#|//).*\n)*)\s*(?:(?P<list>\[)\s*[{\]]|\{(?:[^\n}]*,)?[^\S\n]*\n\s*("|$))')
_MOST_LACKING = 100
_RECORD_START = re.compile(r"[^\s,\[\]]")
_LINE_END = re.compile(r"\n\s*")


class _Number(str):
    """A number as it was written, so that an id keeps its every digit."""


class _MissingField(BrokenRecord):
    pass


# pandas writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=lambda name: None)


def stream_json_records(
    blocks: Iterable[str], name: str, problems: list[Problem], options: RecordOptions
) -> Iterator[Document]:
    """Yield the well-formed records, and add the others to `problems`.

    The file is refused if its first records all lack a field.
    """
    lacking: list[Problem] = []  # until a record shows that the fields' names are right
    has_fields = False
    for number, own_id, line in _record_texts(iter(blocks), name):
        try:
            document = _record(line, number, own_id, options)
        except BrokenRecord as error:
            is_doubtful = isinstance(error, _MissingField) and not has_fields
            (lacking if is_doubtful else problems).append(Problem(name, number, "", str(error)))
            if len(lacking) >= _MOST_LACKING:
                break
            continue
        if not has_fields:
            problems += lacking
            has_fields, lacking = True, []
        yield document
    if lacking:
        raise DataError(str(lacking[0]))


def _record_texts(blocks: Iterator[str], name: str) -> Iterator[tuple[int, int, str]]:
    """Yield each record's line number, its default id, and its JSON text on one line."""
    opening = ""
    for block in blocks:
        opening += block
        if opening.strip():
            break
    if spread := _SPREAD.match(opening):
        uncommented = "\n" * spread["comments"].count("\n") + opening[spread.end("comments") :]
        texts = _spread_texts(chain([uncommented], blocks), name, is_list=bool(spread["list"]))
        yield from ((number, place, text) for place, (number, text) in enumerate(texts, 1))
        return
    for number, line in lines_of(chain([opening], blocks), name, longest=MAX_RECORD):
        if (line := line.strip()) and not line.startswith(_COMMENT):
            yield number, number, line


def _spread_texts(blocks: Iterator[str], name: str, *, is_list: bool) -> Iterator[tuple[int, str]]:
    """Yield the records of a list, or of objects over many lines. Reading cannot go on after a broken one.

    A streaming JSON library would give values alone. Here each record's own text and line number are needed.
    """
    rest, line, last = "", 1, ""
    for block in chain(blocks, [None]):
        rest += block or ""
        last = rest.rstrip()[-1:] or last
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
                fault = f"is longer than the limit of {MAX_RECORD:,} characters, or " if block is not None else ""
                raise DataError(
                    f"{name}, line {line}: the record that starts here {fault}is not JSON "
                    f"({error.msg.removesuffix(' at')}). Without a record on each line, it cannot be skipped."
                ) from None
            yield line, _LINE_END.sub(" ", rest[start:stop])
            line += rest.count("\n", start, stop)
            start = stop
        else:
            line += rest.count("\n", start)
            start = len(rest)
        rest = rest[start:]
    if is_list and last != "]":
        raise DataError(f"{name}, line {line}: the list is never closed, so the file may be cut short.")


def _record(line: str, number: int, own_id: int, options: RecordOptions) -> Document:
    fields = _decoded(line)
    text = _field(fields, options.text_field, options)
    if text is not None and type(text) is not str:
        raise BrokenRecord(f"its field {options.text_field!r} is not a string")
    record_id: Any = str(own_id)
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
        raise BrokenRecord(f"it is not JSON ({_cause(line, error)})") from None
    if line.count("[") + line.count("{") > MAX_NESTING and _depth(fields) > MAX_NESTING:
        raise BrokenRecord(_TOO_DEEP)
    if not isinstance(fields, dict):
        raise BrokenRecord("it is not a JSON object, with named fields between { and }")
    return fields


def _cause(line: str, error: json.JSONDecodeError) -> str:
    if line.startswith("```"):
        return "it is a Markdown code fence"
    if line.endswith((",", ",}", ", }")):
        return "it has a trailing comma"
    return f"{error.msg.removesuffix(' at')} at column {error.colno:,}"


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
