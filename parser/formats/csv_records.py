"""Records as the rows of a table, the way that spreadsheets and people save it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import msgspec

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

log = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_PLAIN_ROWS = 50  # so many within one pair of quotes show that the file does not quote
_QUOTING = 'A field that holds a quote, a line end or the separator must be in quotes, with "" for each quote'


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]
    is_spaced: bool  # a space follows each delimiter

    def lacks(self, options: RecordOptions) -> list[str]:
        """Return the wanted fields that this header does not have."""
        wanted = [name for name in (options.text_field, options.id_field) if name is not None]
        return [name for name in wanted if field_named(name, self.names) is None]

    def column(self, wanted: str) -> int:
        """Return the place of a field."""
        name = field_named(wanted, self.names)
        if self.names.count(str(name)) > 1:
            raise BrokenRecord(f"two columns are named {name!r}. Rename one")
        return self.names.index(str(name))


def stream_csv_records(
    blocks: Iterable[str], name: str, problems: list[Problem], options: RecordOptions
) -> Iterator[Document]:
    """Yield the well-formed records, and add the others to `problems`. Lines above the header are skipped."""
    lines = lines_of(blocks, name, longest=MAX_RECORD, trimmed=False)
    try:
        if (header := _header(lines, options)) is None:
            return
        text_at = header.column(options.text_field)
        id_at = None if options.id_field is None else header.column(options.id_field)
    except BrokenRecord as error:
        raise DataError(f"{name}: {error}.") from None
    keys = _distinct(header.names)
    for number, row in _rows(lines, header, name, problems):
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells == header.names:  # files that were joined repeat their header
            continue
        if len(cells) > 1 and sorted(cells) == sorted(header.names):
            raise DataError(f"{name}, line {number}: the header comes again, in another order. Keep such tables apart.")
        if id_at is not None and _is_remark(cells, len(keys), text_at, id_at):
            continue
        try:
            _check(row, len(keys), text_at, id_at or 0)
            fields = msgspec.json.encode(dict(zip(keys, row + [""] * len(keys)))).decode()
            yield record(str(number) if id_at is None else row[id_at], row[text_at], fields, number, options)
        except BrokenRecord as error:
            problems.append(Problem(name, number, "", str(error)))


def names_text_field(opening: str, options: RecordOptions) -> bool:
    """Return whether a file starts with a header that has the text field. CoNLL-U saved from a spreadsheet does not."""
    try:
        return _header(enumerate(opening.split("\n"), 1), replace(options, id_field=None)) is not None
    except BrokenRecord:
        return False


def _header(lines: Iterator[tuple[int, str]], options: RecordOptions) -> _Header | None:
    """Read up to the first line that names the wanted fields. A file without any cells has no header."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD))
    tried: list[_Header] = []
    for number, line in islice(lines, _HEADER_WITHIN):
        if message := encoding_problem(line):
            raise BrokenRecord(f"in line {number}, {message}")
        readings = [_as_header(number, line, delimiter) for delimiter in _DELIMITERS if line.strip()]
        for header in sorted(readings, key=lambda each: (-len(each.names), each.delimiter != "\t")):
            if not header.lacks(options):
                return header
        tried += readings
    if not tried:
        return None
    nearest = min(tried, key=lambda each: (len(each.lacks(options)), sum(map(bool, each.names)) < 2, each.line))
    raise BrokenRecord(f"in line {nearest.line}, {missing_field(nearest.lacks(options)[0], nearest.names, options)}")


def _as_header(number: int, line: str, delimiter: str) -> _Header:
    cells = next(csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True))
    return _Header(number, delimiter, [cell.strip() for cell in cells], f"{delimiter} " in line)


def _distinct(names: list[str]) -> list[str]:
    """Return the column names, with its position appended to each repeated name."""
    seen: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        while name in seen:
            name = f"{name}.{place}"
        seen[name] = None
    return list(seen)


def _rows(
    lines: Iterator[tuple[int, str]], header: _Header, name: str, problems: list[Problem]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its first line."""
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read

    size = 0

    def next_line() -> str | None:
        nonlocal size
        if len(taken) == _PLAIN_ROWS and _are_plain_rows(taken, header):
            raise csv.Error  # the quote that opened this row was only text
        number, line = next(lines, (0, None))
        if line is None:
            return None
        size = len(line) + (size + 1 if taken else 0)
        taken.append((number, line))
        if size > MAX_RECORD:
            raise DataError(
                f"{name}, line {taken[0][0]}: the record is longer than the limit of {MAX_RECORD:,} characters. "
                "Is a quote never closed?"
            )
        return line + "\n"

    fed = iter(next_line, None)
    reader = csv.reader(fed, delimiter=header.delimiter, skipinitialspace=header.is_spaced, strict=True)
    while True:
        taken.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if (row is None or len(taken) > 1) and _are_plain_rows(taken, header):
            if row is not None:
                _warn_once(
                    f"{name}, lines {taken[0][0]} to {taken[-1][0]}: each is a whole row, so its quotes are text."
                )
            yield from ((number, line.split("\t")) for number, line in taken)
        elif row is None:
            reach = f" It runs on to line {taken[-1][0]}, with any rows between." if len(taken) > 1 else ""
            problems.append(Problem(name, taken[0][0], "", f"its quotes do not match.{reach} {_QUOTING}"))
        else:
            if len(taken) > 1 and _start_alike(taken, header):
                _warn_once(f"{name}, lines {taken[0][0]} to {taken[-1][0]} look like rows, but quotes make them one.")
            yield taken[0][0], row


@lru_cache(maxsize=1 << 12)  # a file may be read twice
def _warn_once(message: str) -> None:
    log.warning("Warning: %s", message)


def _start_alike(lines: list[tuple[int, str]], header: _Header) -> bool:
    """Return whether each of these lines starts like a row with an id: a word with a digit, then a delimiter."""
    start = re.compile(rf"[\w.-]*\d[\w.-]*{re.escape(header.delimiter)}")
    return all(start.match(line) for _, line in lines if line)


def _are_plain_rows(lines: list[tuple[int, str]], header: _Header) -> bool:
    """Return whether each of these lines is a whole row of a file with tabs, in which quotes are only text."""
    tabs = len(header.names) - 1
    return header.delimiter == "\t" and all(line.count("\t") == tabs for _, line in lines if line)


def _is_remark(cells: list[str], columns: int, text_at: int, id_at: int) -> bool:
    """Return whether a row has neither an id nor a text, as one with units or totals for other columns."""
    return len(cells) == columns and not cells[text_at] and not cells[id_at]


def _check(row: list[str], columns: int, text_at: int, id_at: int) -> None:
    if message := encoding_problem("".join(row)):
        raise BrokenRecord(message)
    is_text_cut = len(row) > columns and row[text_at + 1].startswith(" ")  # at a comma that a space follows
    if is_text_cut or any(cell.strip() for cell in row[columns:]):
        raise BrokenRecord(f"it has {len(row)} fields, and the header has {columns}. {_QUOTING}")
    if len(row) <= max(text_at, id_at):
        raise BrokenRecord(f"it has only {len(row)} of the header's {columns} fields")
