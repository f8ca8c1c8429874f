"""The one reader of annotated files and text."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.formats.guessing import is_annotated, kind_of_records, read_opening, refusal, require_text
from treeshift.parser.formats.pauses import with_pauses
from treeshift.parser.formats.plain import stream_text, stream_vertical
from treeshift.parser.formats.problems import Problem, describe
from treeshift.parser.formats.provenance import require_gold
from treeshift.parser.formats.textfile import display_name, lines_of, text_blocks
from treeshift.parser.formats.trees import Leniency
from treeshift.parser.formats.untokenised import require_tokenised
from treeshift.parser.sentence import Sentence

if TYPE_CHECKING:
    from treeshift.parser.tokeniser.model import Tokeniser

_UNTOKENISED = ("raw", "lines")
FORMATS = ("conllu", *_UNTOKENISED, "text", "vertical")
_TEXT_PAUSE_SECONDS = 0.5  # longer than a busy writer keeps a pipe waiting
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
    """Return the sound sentences of a file, and the problems of the others."""
    problems: list[Problem] = []
    leniency = Leniency(extra_roots, partial)
    name = display_name(path)
    blocks, opening = open_text(path, "conllu")
    if not is_annotated(opening, name) and (kind := kind_of_records(opening, name, tables=True)):
        raise DataError(f"{name}, line 1: these are {kind} records. Trees must be in CoNLL-U, with ten columns a word.")
    sentences = list(stream_conllu(lines_of(blocks, name), name, problems, trees=trees, leniency=leniency))
    if not sentences and not problems:
        raise DataError(f"{name}, {_EMPTY}")
    return sentences, problems


def read_gold(path: str | Path, *, extra_roots: str | None = None) -> list[Sentence]:
    """Read a file that parses will be scored against. Model-labelled trees are refused."""
    sentences = read(path, extra_roots=extra_roots)
    require_gold(sentences, display_name(path))
    return sentences


def open_text(path: str | Path, form: str | None, *, live: bool = False) -> tuple[Iterator[str], str]:
    """Return a file's blocks of text, and its opening. Records are refused, unless `form` has columns itself.

    If the file is `live`, an empty block marks each pause.
    """
    name = display_name(path)
    blocks: Iterator[str] = filter(None, text_blocks(path))
    if live:
        blocks = (block or "" for block in with_pauses(blocks, _TEXT_PAUSE_SECONDS))
    taken = read_opening(blocks)
    opening = "".join(taken)
    require_text(opening, name)
    may_be_text = form not in ("conllu", "vertical") and not is_annotated(opening, name)
    if may_be_text and (kind := kind_of_records(opening, name, tables=form is None)):
        raise DataError(refusal(kind, name))
    return chain(taken, blocks), opening


def stream_unparsed(
    path: str | Path,
    form: str | None = None,
    *,
    live: bool = False,
    tokeniser: "Tokeniser | None" = None,
    for_parsing: bool = False,
    **options: Any,
) -> Iterator[Sentence]:
    """Yield the sentences of a file that must not be empty. The options are those of `stream_blocks`.

    Unless `form` says, it is "conllu" if it looks so, and otherwise "raw" with a tokeniser and "text" without.
    `for_parsing` refuses that last guess where the text is plainly not tokenised.
    """
    name = display_name(path)
    blocks, opening = open_text(path, form, live=live)
    if form is None:
        if is_annotated(opening, name):
            form = "conllu"
        elif tokeniser:
            form = "raw"
        else:
            form = "text"
            if for_parsing:
                require_tokenised(opening, name)
    sentence = None
    for sentence in stream_blocks(blocks, name, form, live=live, tokeniser=tokeniser, **options):
        yield sentence
    if sentence is None:
        raise DataError(f"{name}, {_EMPTY}")


def stream_blocks(
    blocks: Iterator[str],
    name: str,
    form: str,
    *,
    tag_column: str | None = None,
    live: bool = False,
    tokeniser: "Tokeniser | None" = None,
    offsets: bool = False,
    arcs: bool = False,
) -> Iterator[Sentence]:
    """Yield the sentences of text in one of FORMATS. They have their trees only if `arcs` is set.

    After a problem nothing more is yielded, but the rest is checked, so that one error lists all.
    """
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
        yield from stream_untokenised(blocks, name, form, tokeniser, offsets=offsets, live=live)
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
    if tokeniser and form != "conllu":
        stream = (_divided(sentence, tokeniser) for sentence in stream)
    yield from (sentence for sentence in stream if not problems)
    if problems:
        raise DataError(describe(problems))


def _divided(sentence: Sentence, tokeniser: "Tokeniser") -> Sentence:
    """Return a tokenised sentence with its multiword tokens divided, as in training. One with tags has its words."""
    if sentence.has_tags("upos") or sentence.has_tags("xpos") or not (words := tokeniser.divide(sentence.forms)):
        return sentence
    return Sentence.from_tokens(sentence.forms, words, ["_"] * len(sentence), [], sentence.line)
