"""The one reader of annotated files and tokenised text."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from treeshift.parser.errors import DataError
from treeshift.parser.formats.conllu import FIRST_ROW, MAX_BLOCK, stream_conllu
from treeshift.parser.formats.plain import stream_text, stream_vertical
from treeshift.parser.formats.problems import Problem, describe
from treeshift.parser.formats.textfile import display_name, numbered_lines
from treeshift.parser.formats.trees import Leniency
from treeshift.parser.sentence import Sentence

__all__ = ["Problem", "describe", "read", "read_leniently", "stream_conllu", "stream_text", "stream_unparsed"]

_EMPTY = "line 1: the file is empty; it holds no sentences."


def read(
    path: str | Path, *, trees: bool = True, extra_roots: str | None = None, partial: bool = False
) -> list[Sentence]:
    """Read a whole file, or raise one DataError that lists all its problems."""
    sentences, problems = read_leniently(path, trees=trees, extra_roots=extra_roots, partial=partial)
    if problems:
        raise DataError(describe(problems))
    return sentences


def read_leniently(
    path: str | Path, *, trees: bool = True, extra_roots: str | None = None, partial: bool = False
) -> tuple[list[Sentence], list[Problem]]:
    """The sound sentences of a file, and the problems of the others."""
    problems: list[Problem] = []
    leniency = Leniency(extra_roots, partial)
    sentences = list(stream_conllu(numbered_lines(path), display_name(path), problems, trees=trees, leniency=leniency))
    if not sentences and not problems:
        raise DataError(f"{display_name(path)}, {_EMPTY}")
    return sentences, problems


def stream_unparsed(
    path: str | Path, form: str | None = None, *, tag_column: str | None = None, live: bool = False
) -> Iterator[Sentence]:
    """Stream "conllu" or "text", told apart by the first lines unless `form` says; or "vertical". Trees are not read.

    After a problem nothing more is yielded, but the rest is checked, so that one error lists all.
    """
    lines, name = numbered_lines(path), display_name(path)
    opening: list[tuple[int, str]] = []
    for entry in lines if form is None else ():
        opening.append(entry)
        if (entry[1].strip() and entry[1][0] != "#") or len(opening) > MAX_BLOCK:
            break
    if form is None:  # a tweet may start with #, so comments alone decide nothing
        form = "conllu" if opening and FIRST_ROW.match(opening[-1][1]) else "text"
    problems: list[Problem] = []
    rest = chain(opening, lines)
    if form == "conllu":
        stream = stream_conllu(rest, name, problems, trees=False, live=live)
    else:
        stream = (
            stream_text(rest, name, problems) if form == "text" else stream_vertical(rest, name, problems, tag_column)
        )
    sentence = None
    for sentence in stream:
        if not problems:
            yield sentence
    if problems or sentence is None:
        raise DataError(describe(problems) or f"{name}, {_EMPTY}")
