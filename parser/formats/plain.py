"""Tokenised text."""

from collections.abc import Iterator

from treeshift.parser.formats.problems import TOO_LONG, Problem
from treeshift.parser.formats.textfile import Lines, encoding_problem
from treeshift.parser.sentence import MAX_WORDS, Sentence


def stream_text(lines: Lines, name: str, problems: list[Problem]) -> Iterator[Sentence]:
    """One sentence a line, with white space between its words."""
    for count, (number, line) in enumerate((entry for entry in lines if entry[1].strip()), 1):
        words = line.split()
        message = encoding_problem(line) or (TOO_LONG if len(words) > MAX_WORDS else None)
        if message:
            problems.append(Problem(name, number, f"no. {count}", message, count))
        else:
            yield Sentence.from_words(words, line=number)
