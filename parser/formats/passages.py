"""Untokenised text as documents: its paragraphs, or its lines."""

import re
from collections.abc import Iterable, Iterator

import regex

from treeshift.parser.errors import DataError
from treeshift.parser.formats.documents import Document
from treeshift.parser.formats.problems import Problem
from treeshift.parser.formats.textfile import MAX_LINE, encoding_problem

PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
USE_RAW = "For running text, use --format raw"
_LINE_END = re.compile(r"\r\n?|\n")
_LONGEST_PARAGRAPH = 100_000  # characters
# Where a longer one is cut, from the safest place to the least safe. Each is searched for backwards.
_CUTS = [
    regex.compile(rf"(?r){pattern}")
    for pattern in (r"\w{4}\p{Sentence_Terminal}(?=\s+[^\s\p{Ll}])", r"\p{Sentence_Terminal}(?=[^\d.!?])", r"\S(?=\s)")
]


def stream_paragraphs(
    blocks: Iterable[str], name: str, problems: list[Problem], *, live: bool = False, split: bool = True
) -> Iterator[Document]:
    """Yield the paragraphs of running text. A very long one is split after full stops.

    If the text is `live`, an empty block is a pause, and a pause after a line's end ends the paragraph. Unless
    they are to be `split`, each is one sentence.
    """
    line, continues = 1, False
    for text, offset, ending in _stretches(blocks, live):
        text = _without_broken_lines(text, name, line, problems)
        if text and not text.isspace():
            first = line + text.count("\n", 0, len(text) - len(text.lstrip()))
            own_id = f"{first}+{offset}" if continues else str(first)
            yield Document("paragraph", own_id, line, text, offset, not split, continues)
        continues = ending is None
        line += text.count("\n") + (ending or "").count("\n")


def _stretches(blocks: Iterable[str], live: bool) -> Iterator[tuple[str, int, str | None]]:
    """Yield each paragraph with its offset and the white space after it, which is None if it was split for length."""
    rest, offset = "", 0
    for block in blocks:
        if live and not block and rest.endswith("\n"):
            yield rest, offset, ""
            rest, offset = "", offset + len(rest)
        rest += block
        start = 0
        while True:
            if found := PARAGRAPH_END.search(rest, start, start + _LONGEST_PARAGRAPH):
                yield rest[start : found.start()], offset + start, found[0]
                start = found.end()
            elif len(rest) - start > _LONGEST_PARAGRAPH:
                cut = _last_cut(rest, start + _LONGEST_PARAGRAPH // 2, start + _LONGEST_PARAGRAPH)
                yield rest[start:cut], offset + start, None
                start = cut
            else:
                break
        rest, offset = rest[start:], offset + start
    yield rest, offset, ""


def _last_cut(text: str, earliest: int, latest: int) -> int:
    for pattern in _CUTS:
        if found := pattern.search(text, earliest, latest):
            return int(found.end())
    return latest


def stream_lines(blocks: Iterable[str], name: str, problems: list[Problem]) -> Iterator[Document]:
    """Yield each line as one sentence or post, the blank ones too."""
    for number, (text, offset) in enumerate(_lines(blocks), 1):
        if len(text) > MAX_LINE:
            raise DataError(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters. {USE_RAW}.")
        if message := encoding_problem(text):
            problems.append(Problem(name, number, "", message))
        else:
            yield Document("line", str(number), number, text, offset, is_one_sentence=True)


def _lines(blocks: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield each line with its offset. A line that is too long comes as soon as that shows."""
    rest, offset = "", 0
    for block in blocks:
        rest += block
        start = 0
        for found in _LINE_END.finditer(rest):
            yield rest[start : found.start()], offset + start
            start = found.end()
        rest, offset = rest[start:], offset + start
        if len(rest) > MAX_LINE:
            break
    if rest:
        yield rest, offset


def _without_broken_lines(text: str, name: str, first_line: int, problems: list[Problem]) -> str:
    """Return a text with spaces in place of each line that could not be decoded, and add those to `problems`."""
    if not encoding_problem(text):
        return text
    lines = text.split("\n")
    for place, line in enumerate(lines):
        if message := encoding_problem(line):
            problems.append(Problem(name, first_line + place, "", message))
            lines[place] = " " * len(line)
    return "\n".join(lines)
