"""Untokenised text of any length as sentences, in constant memory."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from operator import add
from typing import NamedTuple

import regex

from treeshift.parser.errors import DataError
from treeshift.parser.formats.problems import TOO_LONG
from treeshift.parser.formats.textfile import MAX_LINE, encoding_problem
from treeshift.parser.sentence import MAX_WORDS, Sentence
from treeshift.parser.tokeniser.model import Tokeniser, Tokens
from treeshift.parser.tokeniser.units import WHITE
from treeshift.parser.words import INVISIBLE

_WINDOW, _LOOKAHEAD = 20_000, 500  # characters
_BREAKS = {"raw": re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029"), "lines": re.compile(r"\r\n?|\n")}
_ESCAPES = {" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_LONE = rf"[{WHITE}]*+[{INVISIBLE}][{WHITE}{INVISIBLE}]*+"
_LONE_BEFORE = regex.compile(rf"(?r)[{WHITE}{INVISIBLE}]*[{INVISIBLE}][{WHITE}]*")  # matched backwards
_LONE_AT_END = regex.compile(rf"{_LONE}\Z")
_USE_RAW = "For running text, use --format raw."


class _Piece(NamedTuple):
    """A piece is a paragraph, a line, or what is left of a paragraph."""

    text: str
    offset: int
    line: int
    opens: bool = True


def stream_untokenised(
    blocks: Iterable[str], name: str, form: str, tokeniser: Tokeniser, *, offsets: bool = False, live: bool = False
) -> Iterator[Sentence]:
    """Yield the sentences of text whose `form` is "raw" or "lines".

    The result does not depend on how the text is cut into blocks. But if it is `live`, an empty block is a pause,
    and a pause after a line's end ends the paragraph.
    """
    for number, (piece, tokens, opens) in enumerate(_sentences(blocks, name, form, tokeniser, live), 1):
        comments = [f"# sent_id = {number}"]
        if form == "raw" and opens:
            comments.insert(0, "# newpar")
        sentence = _sentence(piece, tokens, comments, offsets)
        if len(sentence) > MAX_WORDS:
            raise DataError(f"{name}, line {piece.line}: {TOO_LONG}. {_USE_RAW}")
        yield sentence


_Found = tuple[_Piece, Tokens, bool]  # a sentence's tokens, and whether it opens a paragraph


class _Splitter:
    """Short pieces wait, to be tokenised together. A long one is tokenised a window at a time."""

    def __init__(self, name: str, form: str, tokeniser: Tokeniser) -> None:
        self.name, self.running, self.tokeniser = name, form == "raw", tokeniser
        self.waiting: list[_Piece] = []

    def flush(self) -> Iterator[_Found]:
        pieces, self.waiting = self.waiting, []
        for piece, found in zip(pieces, self.tokeniser.split([piece.text for piece in pieces], sentences=self.running)):
            yield from _opening(piece, found)

    def shorten(self, piece: _Piece) -> Generator[_Found, None, _Piece]:
        """Yield the sentences of a piece's leading windows, and return the rest of it."""
        if not self.running and len(piece.text) > MAX_LINE:
            raise DataError(
                f"{self.name}, line {piece.line}: longer than the limit of {MAX_LINE:,} characters. {_USE_RAW}"
            )
        while self.running and len(piece.text) > _WINDOW:
            yield from self.flush()
            (found,) = self.tokeniser.split([piece.text[:_WINDOW]], sentences=True)
            settled = [tokens for tokens in found if tokens.stops[-1] <= _WINDOW - _LOOKAHEAD] or found[:1]
            yield from _opening(piece, settled)
            cut = settled[-1].stops[-1] if settled else _WINDOW
            piece = _after(piece, cut)._replace(opens=piece.opens and not settled)
        return piece


def _opening(piece: _Piece, sentences: Iterable[Tokens]) -> Iterator[_Found]:
    return ((piece, tokens, piece.opens and not number) for number, tokens in enumerate(sentences))


def _windows(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        for start in range(0, max(1, len(block)), _WINDOW):
            yield block[start : start + _WINDOW]


def _sentences(blocks: Iterable[str], name: str, form: str, tokeniser: Tokeniser, live: bool) -> Iterator[_Found]:
    splitter, rest = _Splitter(name, form, tokeniser), _Piece("", 0, 1)
    for block in _windows(blocks):
        if live and not block and rest.text.endswith("\n"):
            splitter.waiting.append(rest)
            rest = _after(rest, len(rest.text))
        rest = rest._replace(text=rest.text + block)
        if message := encoding_problem(block):
            lines = rest.text.split("\n")
            line = rest.line + next(number for number, text in enumerate(lines) if encoding_problem(text))
            raise DataError(f"{name}, line {line}: {message}.")
        while found := _BREAKS[form].search(rest.text):
            ended = yield from splitter.shorten(rest._replace(text=rest.text[: found.start()]))
            splitter.waiting.append(ended)
            rest = _after(rest, found.end())
        rest = yield from splitter.shorten(rest)
        yield from splitter.flush()
    splitter.waiting.append(rest)
    yield from splitter.flush()


def _after(piece: _Piece, cut: int) -> _Piece:
    return _Piece(piece.text[cut:], piece.offset + cut, piece.line + piece.text.count("\n", 0, cut))


def _sentence(piece: _Piece, tokens: Tokens, comments: list[str], offsets: bool) -> Sentence:
    gaps = list(map(piece.text.__getitem__, map(slice, tokens.stops, tokens.starts[1:])))
    text = "".join(map(add, tokens.forms, [*map(_as_space, gaps), ""]))
    following = piece.text[tokens.stops[-1] : tokens.stops[-1] + 1]
    gaps.append("" if following.strip().strip("\ufeff") else " ")
    misc = list(map(_spacing, gaps))
    _keep_invisible(piece.text, tokens, misc)
    if offsets:
        ranges = (f"TokenRange={piece.offset + a}:{piece.offset + b}" for a, b in zip(tokens.starts, tokens.stops))
        misc = [span if own == "_" else f"{own}|{span}" for own, span in zip(misc, ranges)]
    line = piece.line + piece.text.count("\n", 0, tokens.starts[0])
    return Sentence.from_tokens(tokens.forms, tokens.words, misc, [*comments, f"# text = {text}"], line)


def _keep_invisible(text: str, tokens: Tokens, misc: list[str]) -> None:
    """Record the invisible characters that stand alone before a sentence, or at the end of its paragraph."""
    if before := _LONE_BEFORE.match(text, 0, tokens.starts[0]):
        misc[0] = "|".join([f"SpacesBefore={_escaped(before[0])}", misc[0]]).removesuffix("|_")
    if after := _LONE_AT_END.match(text, tokens.stops[-1]):
        misc[-1] = f"{misc[-1]}|SpacesAfter={_escaped(after[0])}".removeprefix("_|")


@lru_cache(maxsize=256)
def _as_space(gap: str) -> str:
    return " " if gap else ""


@lru_cache(maxsize=256)
def _spacing(gap: str) -> str:
    if gap == " ":
        return "_"
    return f"SpacesAfter={_escaped(gap)}" if gap else "SpaceAfter=No"


def _escaped(gap: str) -> str:
    return "".join(_ESCAPES.get(character) or f"\\u{ord(character):04X}" for character in gap)
