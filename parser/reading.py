"""The one reader of annotated files and text."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.conllu import FIRST_ROW, stream_conllu
from treeshift.parser.formats.plain import stream_text, stream_vertical
from treeshift.parser.formats.problems import Problem, describe
from treeshift.parser.formats.textfile import display_name, lines_of, numbered_lines, text_blocks
from treeshift.parser.formats.trees import Leniency
from treeshift.parser.sentence import Sentence

if TYPE_CHECKING:
    from treeshift.parser.tokeniser.model import Tokeniser

__all__ = ["Problem", "describe", "read", "read_leniently", "stream_conllu", "stream_text", "stream_unparsed"]

_UNTOKENISED = ("raw", "lines")
FORMATS = ("conllu", *_UNTOKENISED, "text", "vertical")
_ROW = re.compile(r"^\ufeff*+(?!#)([^\S\n]*+\S.*)", re.M)
_MOST_OPENING = 1_000_000  # characters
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


def stream_unparsed(path: str | Path, form: str | None = None, **options: Any) -> Iterator[Sentence]:
    """`stream_blocks`, from a file that must not be empty."""
    sentence = None
    for sentence in stream_blocks(text_blocks(path), display_name(path), form, **options):
        yield sentence
    if sentence is None:
        raise DataError(f"{display_name(path)}, {_EMPTY}")


def stream_blocks(
    blocks: Iterator[str],
    name: str,
    form: str | None,
    *,
    tag_column: str | None = None,
    live: bool = False,
    tokeniser: "Tokeniser | None" = None,
    offsets: bool = False,
    arcs: bool = False,
) -> Iterator[Sentence]:
    """Text in one of FORMATS, without its trees unless `arcs`.

    Unless `form` says, it is "conllu" if it looks so, and otherwise "raw" with a tokeniser and "text" without.

    After a problem nothing more is yielded, but the rest is checked, so that one error lists all.
    """
    if form is None:
        opening, first = first_row(blocks)
        form = "conllu" if FIRST_ROW.match(first) else "raw" if tokeniser else "text"
        blocks = chain([opening], blocks)
    if form not in FORMATS:
        raise SettingsError(f"The format must be one of {', '.join(FORMATS)}, got {form!r}.")
    if arcs and form != "conllu":
        raise SettingsError(f"Only CoNLL-U has arcs to keep, and {name} is read as {form}.")
    if form in _UNTOKENISED:
        from treeshift.parser.tokeniser.stream import stream_untokenised  # reading alone needs no numpy

        if tokeniser is None:
            raise SettingsError(
                f"This model has no tokeniser, which the format {form} needs. Train one with predict=all, or give "
                "it one tokenised sentence a line, as the format text."
            )
        yield from stream_untokenised(blocks, name, form, tokeniser, offsets=offsets)
        return
    if offsets:
        raise SettingsError(f"Offsets are for the formats {' and '.join(_UNTOKENISED)}, and {name} is read as {form}.")
    problems: list[Problem] = []
    lines = lines_of(blocks, name)
    if form == "conllu":
        stream = stream_conllu(lines, name, problems, trees=arcs, leniency=Leniency(partial=True, bare=True), live=live)
    elif form == "text":
        stream = stream_text(lines, name, problems)
    else:
        stream = stream_vertical(lines, name, problems, tag_column)
    yield from (sentence for sentence in stream if not problems)
    if problems:
        raise DataError(describe(problems))


def first_row(blocks: Iterator[str]) -> tuple[str, str]:
    """What had to be read, and the first line that is no comment. A tweet may start with #, so those decide nothing."""
    opening = ""
    for block in blocks:
        opening += block
        if ((found := _ROW.search(opening)) and found.end() < len(opening)) or len(opening) > _MOST_OPENING:
            break
    return opening, found[1].rstrip(" \t") if (found := _ROW.search(opening)) else ""
