"""Tokenised text: a sentence a line, or a word a line."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from treeshift.parser.formats.problems import TOO_LONG, Problem
from treeshift.parser.formats.textfile import Lines, encoding_problem
from treeshift.parser.sentence import MAX_WORDS, Sentence
from treeshift.parser.text.universal import UPOS

WORD = re.compile(r"\S+(?:[\u00a0\u2007\u202f]\S+)*")  # a no-break space holds a word together
_AS_CSV = re.compile(r'\S+[,;][A-Z][A-Z_$]*|"[^\t]+"\t"[^\t]+"')  # a word and its tag, as a spreadsheet may save them
_CSV_MESSAGE = "this looks like CSV. Save it with a tab between each word and its tag, and without quotes"
_NO_BREAK_MESSAGE = "only no-break spaces stand between its words, and those join. Replace them with plain spaces"


def _line_problem(line: str, words: list[str]) -> str | None:
    if len(words) > MAX_WORDS:
        return TOO_LONG
    if len(words) == 1 and len(line.split()) > 3 and any(map(str.isalpha, line)):
        return _NO_BREAK_MESSAGE
    return None


def stream_text(lines: Lines, name: str, problems: list[Problem]) -> Iterator[Sentence]:
    """Yield a sentence for each line, which has white space between its words. Faults go to `problems`."""
    for count, (number, line) in enumerate((entry for entry in lines if entry[1].strip()), 1):
        words = WORD.findall(line)
        message = encoding_problem(line) or _line_problem(line, words)
        if message:
            problems.append(Problem(name, number, f"no. {count}", message, count))
        else:
            yield Sentence.from_words(words, line=number)


def stream_vertical(lines: Lines, name: str, problems: list[Problem], tag_column: str | None) -> Iterator[Sentence]:
    """Yield sentences that have a word on each line, perhaps with a tab and its tag, and end in a blank line.

    Without a `tag_column`, tags go to UPOS if they are UD's, and otherwise to XPOS.
    """
    blocks = (group for filled, group in groupby(lines, lambda entry: bool(entry[1].strip())) if filled)
    for count, group in enumerate(blocks, 1):
        block = list(islice(group, MAX_WORDS + 1))
        rows = [[field.strip() for field in line.split("\t")] for _, line in block]
        found = []
        if len(block) > MAX_WORDS:
            found.append((block[0][0], f"{TOO_LONG}, or the blank lines are missing"))
        elif len(block) > 1 and all(_AS_CSV.fullmatch(line.strip()) for _, line in block):
            found.append((block[0][0], _CSV_MESSAGE))
        for (number, line), row in zip(block, rows):
            malformed = "a line should hold a word, or a word, a tab and a tag" if len(row) > 2 or not row[0] else None
            if message := encoding_problem(line) or malformed:
                found.append((number, message))
        problems += [Problem(name, number, f"no. {count}", message, count) for number, message in found]
        if not found:
            tags = [row[1] if row[1:] and row[1] else "_" for row in rows]
            column = tag_column or ("upos" if set(tags) <= {*UPOS, "_"} else "xpos")
            yield Sentence.from_words([row[0] for row in rows], line=block[0][0], **{column: tags})
