"""Telling from its name and its first lines what kind of file an input is."""

import csv
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from treeshift.parser.errors import DataError
from treeshift.parser.formats.conllu import is_header
from treeshift.parser.formats.pauses import with_pauses
from treeshift.parser.formats.textfile import COMPRESSIONS, display_name, text_blocks

_MOST_OPENING = 1_000_000  # characters
_MOST_LINES = 400
_STRING_OPENING = 10_000  # characters
_MAY_BE_TREES = re.compile(r"[\t\n]")  # a lone line of prose is no tree
_WHOLE_LINE = re.compile(r"^\ufeff*+(?!#)[^\S\n]*+\S.*\n", re.M)

# A word's row: with its tabs; or with spaces, commas or semicolons for them, and a number or `_` for its head.
_ID = r"[0-9]+(?:[-.][0-9]+)?"
_ROWS = (
    re.compile(rf"\W*{_ID}\W*?(\t[^\t]*){{5}}"),
    re.compile(rf"{_ID}(\s+\S+){{5}}\s+([0-9]+\s+[a-z:]+|_\s+_)(\s+(_|[0-9]\S*:\S+)\s+(_|\S+=\S+))$"),
    re.compile(r"1(\s+\S+){4}\s+(_|\S+=\S+)\s+[0-9]+\s+[A-Za-z:]+$"),
    re.compile(rf"\"?{_ID}\"?([,;])(?:(?:\"[^\"]*\"|[^,;\s]*)\1){{5}}\"?([0-9]+|_)\"?\1\S+$"),
)
_NUMBERED = re.compile(rf"{_ID}\t")
_WORD_AND_TAG = re.compile(r"\S+\t\S+")
_CONLLU_COMMENT = re.compile(r"#\s*(sent_id|text|global\.columns|newdoc id)\s*=")
_ANNOTATED_NAME = re.compile(r"\.(conll\w*|cupt)$")
_JSON = re.compile(r"""\[?\s*\{\s*"(?:[^"\\]|\\.)*"\s*:|\[\s*"(?:[^"\\]|\\.)*"\s*(,\s*"|\]\s*$)""")
_FIELD_NAME = re.compile(r"\w[\w.-]*")
_USUAL_FIELDS = frozenset({"text", "id", "tweet", "content", "body", "sentence", "post", "message"})
_MARKUP = re.compile(r"<\?xml\s|<!DOCTYPE\s|<html[\s>]", re.I)
_CONTAINERS = {"PK\x03\x04": "a ZIP archive, such as a Word or Excel file is", "%PDF-": "a PDF file"}
_RECORD_FORMATS = {".json": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_TEXT_PAUSE_SECONDS = 0.5  # longer than a busy writer keeps a pipe waiting
_KINDS = {".json": "JSON", ".jsonl": "JSON", ".ndjson": "JSON", ".csv": "CSV"}


def read_opening(blocks: Iterator[str]) -> list[str]:
    """Read the start of a file, up to the first line that is no comment, to detect its format.

    A live input stops earlier if it pauses after a hashtag.
    """
    taken: list[str] = []
    opening = ""
    for block in blocks:
        taken.append(block)
        opening += block
        if _WHOLE_LINE.search(opening) or len(opening) > _MOST_OPENING:
            break
        if not block and opening.endswith("\n") and not opening.startswith("# "):
            break
    return taken


def _lines(opening: str) -> list[str]:
    lines = (line.strip("\ufeff \t") for line in opening.split("\n"))
    return [line for line in lines if line]


def _rows(opening: str) -> list[str]:
    """Return the first lines that are not comments. A tweet may start with #, so those decide nothing."""
    return [line for line in _lines(opening) if not line.startswith("#")][:_MOST_LINES]


def _suffix(name: str) -> str:
    path = Path(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix


def is_annotated(opening: str, name: str = "") -> bool:
    """Return whether a file looks like CoNLL-U, even if malformed, so that it is not parsed as raw text."""
    rows = _rows(opening)
    if any(is_header(row) or any(pattern.match(row) for pattern in _ROWS) for row in rows):
        return True
    commented = any(_CONLLU_COMMENT.match(line) for line in _lines(opening))
    if not any(map(_NUMBERED.match, rows)):
        return commented and any(row.startswith("1 ") for row in rows)
    restarts = sum(row.startswith("1\t") for row in rows) > 1
    one_word_each = all(_NUMBERED.match(row) and " " not in row.split("\t")[1] for row in rows)
    return commented or restarts or one_word_each or bool(_ANNOTATED_NAME.match(_suffix(name)))


def _has_header(row: str) -> bool:
    for delimiter in ",;\t":
        fields = next(csv.reader([row[:1000].replace("\r", " ")], delimiter=delimiter))
        names = [field.lower() for field in fields if field]
        is_usual = _USUAL_FIELDS.intersection(name.rpartition("_")[2] for name in names)
        if len(fields) > 1 and all(map(_FIELD_NAME.fullmatch, names)) and is_usual:
            return True
    return False


def kind_of_records(opening: str, name: str, *, tables: bool) -> str | None:
    """Return "JSON", "XML" or "CSV" for a file of records, whose field names and marks must not be parsed as words.

    With `tables`, lines that have an id and a tab before their text, or a word and its tag, are "TSV".
    """
    rows = _rows(opening)
    if rows and _JSON.match(" ".join(rows[:3])):
        return "JSON"
    if rows and _MARKUP.match(rows[0]):
        return "XML"
    if any(map(_has_header, rows[:3])):
        return "CSV"
    named_tsv = _suffix(name) == ".tsv" and any("\t" in row for row in rows)
    tagged = len(rows) > 1 and all(map(_WORD_AND_TAG.fullmatch, rows))
    if tables and rows and (named_tsv or tagged or all(map(_NUMBERED.match, rows))):
        return "TSV"
    return _KINDS.get(_suffix(name))


def format_of_string(text: str) -> str:
    """Return "conllu" or "raw" for a text that was given in Python. It is never taken for records or markup."""
    opening = text[:_STRING_OPENING]
    return "conllu" if _MAY_BE_TREES.search(opening) and is_annotated(opening) else "raw"


def records_by_name(path: str | Path) -> str | None:
    """Return the format of records that a file's name shows, if it shows one."""
    return _RECORD_FORMATS.get(_suffix(str(path)))


def refusal(kind: str, name: str) -> str:
    """Return the error message for a file of records that was given as plain text, with the remedy."""
    ways = {
        "JSON": "If it has a record on each line, use --format jsonl.",
        "XML": "A library such as lxml can take their texts out.",
        "CSV": "Use --format csv.",
        "TSV": f"They have no header. If the texts are the second column, `cut -f2 {shlex.quote(name)} > texts.txt` "
        "makes a file for --format lines. For a word and its tag on each line, use --format vertical.",
    }
    return f"{name} holds {kind} records, not plain text or CoNLL-U. {ways[kind]}"


def open_text(
    path: str | Path, form: str | None, *, live: bool = False, on_read: Callable[[int], None] | None = None
) -> tuple[Iterator[str], str]:
    """Return a file's blocks of text, and its first lines.

    A file of records is refused, unless `form` is a record or column format.

    If the file is `live`, an empty block marks each pause.
    """
    name = display_name(path)
    blocks: Iterator[str] = filter(None, text_blocks(path, on_read))
    if live:
        blocks = (block or "" for block in with_pauses(blocks, _TEXT_PAUSE_SECONDS))
    taken = read_opening(blocks)
    opening = "".join(taken)
    require_text(opening, name)
    may_be_text = form not in ("conllu", "vertical", "jsonl", "csv") and not is_annotated(opening, name)
    if may_be_text and (kind := kind_of_records(opening, name, tables=form is None)):
        raise DataError(refusal(kind, name))
    return chain(taken, blocks), opening


def require_text(opening: str, name: str) -> None:
    """Raise for a file whose text is inside a container format, such as a Word document or a PDF."""
    for signature, kind in _CONTAINERS.items():
        if opening.startswith(signature):
            raise DataError(f"{name} is {kind}. Unpack it, or save its text as plain text.")
