"""Tokenised text: a sentence a line, or a word a line."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby, islice

from treeshift.parser.formats.problems import TOO_LONG, Problem
from treeshift.parser.formats.textfile import Lines, encoding_problem
from treeshift.parser.sentence import MAX_WORDS, Sentence
from treeshift.parser.universal import UPOS

log = logging.getLogger(__name__)

WORD = re.compile(r"\S+(?:[\u00a0\u2007\u202f]\S+)*")  # a no-break space holds a word together
_VERTICAL_ROW = re.compile(r"\S+(\t\S+)?")
_LINES_TO_JUDGE = 5
_MAY_BE_VERTICAL = "Note: %s is read as a sentence a line. If it has a word a line, use --format vertical."


def stream_text(lines: Lines, name: str, problems: list[Problem]) -> Iterator[Sentence]:
    """One sentence a line, with white space between its words."""
    vertical, count = True, 0
    for count, (number, line) in enumerate((entry for entry in lines if entry[1].strip()), 1):
        vertical = vertical and bool(_VERTICAL_ROW.fullmatch(line))
        if vertical and count == _LINES_TO_JUDGE:
            log.warning(_MAY_BE_VERTICAL, name)
        words = WORD.findall(line)
        message = encoding_problem(line) or (TOO_LONG if len(words) > MAX_WORDS else None)
        if message:
            problems.append(Problem(name, number, f"no. {count}", message, count))
        else:
            yield Sentence.from_words(words, line=number)
    if vertical and 1 < count < _LINES_TO_JUDGE:
        log.warning(_MAY_BE_VERTICAL, name)


def stream_vertical(lines: Lines, name: str, problems: list[Problem], tag_column: str | None) -> Iterator[Sentence]:
    """A word a line, perhaps with a tab and its tag, and a blank line after each sentence.

    Without a `tag_column`, tags go to UPOS if they are UD's, and otherwise to XPOS.
    """
    blocks = (group for filled, group in groupby(lines, lambda entry: bool(entry[1].strip())) if filled)
    for count, group in enumerate(blocks, 1):
        block = list(islice(group, MAX_WORDS + 1))
        rows = [[field.strip() for field in line.split("\t")] for _, line in block]
        found = [(block[0][0], f"{TOO_LONG}, or the blank lines are missing")] * (len(block) > MAX_WORDS)
        for (number, line), row in zip(block, rows):
            malformed = "a line should hold a word, or a word, a tab and a tag" if len(row) > 2 or not row[0] else None
            if message := encoding_problem(line) or malformed:
                found.append((number, message))
        problems += [Problem(name, number, f"no. {count}", message, count) for number, message in found]
        if not found:
            tags = [row[1] if row[1:] and row[1] else "_" for row in rows]
            column = tag_column or ("upos" if set(tags) <= {*UPOS, "_"} else "xpos")
            yield Sentence.from_words([row[0] for row in rows], line=block[0][0], **{column: tags})
