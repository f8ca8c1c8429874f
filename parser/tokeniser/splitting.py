"""Documents as sentences, with their ids, their spacing and their places in the text."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import add
from typing import NamedTuple

import regex

from treeshift.parser.formats.documents import Document
from treeshift.parser.formats.passages import PARAGRAPH_END
from treeshift.parser.formats.valid import escaped_id, newdoc_comment
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.words import INVISIBLE
from treeshift.parser.tokeniser.tokeniser import Tokeniser, Tokens
from treeshift.parser.tokeniser.units import WHITE

_WINDOW, _LOOKAHEAD = 20_000, 500  # characters
_ESCAPES = {" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_LONE = rf"[{WHITE}]*+[{INVISIBLE}][{WHITE}{INVISIBLE}]*+"
_LONE_BEFORE = regex.compile(rf"(?r)[{WHITE}{INVISIBLE}]*[{INVISIBLE}][{WHITE}]*")  # matched backwards
_LONE_AT_END = regex.compile(rf"{_LONE}\Z")


class _Piece(NamedTuple):
    """A paragraph, or a window of a long one, that the tokeniser reads at once."""

    owner: int  # the document's place in its batch
    text: str
    start: int  # in its file, or in its record's text
    line: int
    opens_paragraph: bool


class Splitter:
    """A splitter tokenises documents, many at once. It counts the sentences of running text from batch to batch.

    offsets: whether MISC gets each token's place.
    mark: this goes before each of those running numbers, for a caller that will put the numbers right.
    """

    def __init__(self, tokeniser: Tokeniser, *, offsets: bool = False, mark: str = "") -> None:
        self.tokeniser, self.offsets, self.mark = tokeniser, offsets, mark
        self._count = 0

    def split(self, documents: Sequence[Document]) -> list[list[Sentence]]:
        """Return each document's sentences, which do not depend on the other documents."""
        found: list[list[tuple[_Piece, Tokens]]] = [[] for _ in documents]
        for is_one_sentence in (False, True):
            pieces = [
                piece
                for owner, document in enumerate(documents)
                if document.text and document.is_one_sentence == is_one_sentence
                for piece in _paragraphs(owner, document)
            ]
            for piece, tokens in self._tokenised(pieces, sentences=not is_one_sentence):
                found[piece.owner].append((piece, tokens))
        return list(map(self._sentences, documents, found))

    def _tokenised(self, pieces: Sequence[_Piece], *, sentences: bool) -> Iterator[tuple[_Piece, Tokens]]:
        """Yield each paragraph's sentences.

        Short paragraphs are tokenised together, and a long one a window at a time.
        """
        waiting: list[_Piece] = []
        size = 0
        for piece in pieces:
            if size + len(piece.text) > _WINDOW:
                yield from self._together(waiting, sentences)
                waiting, size = [], 0
            while sentences and len(piece.text) > _WINDOW:
                (found,) = self.tokeniser.split([piece.text[:_WINDOW]], sentences=True)
                settled = [tokens for tokens in found if tokens.stops[-1] <= _WINDOW - _LOOKAHEAD] or found[:1]
                yield from _with_piece(piece, settled)
                piece = _after(piece, settled[-1].stops[-1] if settled else _WINDOW, is_begun=bool(settled))
            waiting.append(piece)
            size += len(piece.text)
        yield from self._together(waiting, sentences)

    def _together(self, pieces: Sequence[_Piece], sentences: bool) -> Iterator[tuple[_Piece, Tokens]]:
        for piece, found in zip(pieces, self.tokeniser.split([piece.text for piece in pieces], sentences=sentences)):
            yield from _with_piece(piece, found)

    def _sentences(self, document: Document, found: Sequence[tuple[_Piece, Tokens]]) -> list[Sentence]:
        if document.sentence is not None:
            return [document.sentence]
        if document.number == 1:
            self._count = 0
        sentences = []
        for number, (piece, tokens) in enumerate(found, 1):
            comments = []
            if number == 1 and (document.kind == "record" or document.opens_file):
                comments.append(newdoc_comment(document.id if document.kind == "record" else document.file))
            if piece.opens_paragraph:
                comments.append("# newpar")
            comments.append(f"# sent_id = {escaped_id(self._sentence_id(document, number))}")
            sentences.append(_sentence(piece, tokens, comments, self.offsets))
        return sentences

    def _sentence_id(self, document: Document, number: int) -> str:
        if document.kind == "record":
            return f"{document.unique_id or document.id}-{number}"
        if document.kind == "line":
            return document.id
        self._count += 1
        return document.in_file(f"{self.mark}{self._count}")


def _paragraphs(owner: int, document: Document) -> Iterator[_Piece]:
    text, line = document.text, document.line
    if document.is_one_sentence or document.kind == "paragraph":
        yield _Piece(owner, text, document.offset, line, document.kind == "paragraph" and not document.continues)
        return
    start = 0
    for found in PARAGRAPH_END.finditer(text):
        yield _Piece(owner, text[start : found.start()], start, line, True)
        start = found.end()
    yield _Piece(owner, text[start:], start, line, True)


def _with_piece(piece: _Piece, sentences: Sequence[Tokens]) -> Iterator[tuple[_Piece, Tokens]]:
    """Pair each sentence with its paragraph. Only the first sentence is marked as opening it."""
    for tokens in sentences:
        yield piece, tokens
        if piece.opens_paragraph:
            piece = piece._replace(opens_paragraph=False)


def _after(piece: _Piece, cut: int, *, is_begun: bool) -> _Piece:
    line = piece.line + piece.text.count("\n", 0, cut)
    return _Piece(piece.owner, piece.text[cut:], piece.start + cut, line, piece.opens_paragraph and not is_begun)


def _sentence(piece: _Piece, tokens: Tokens, comments: list[str], offsets: bool) -> Sentence:
    """Make a bare sentence. With `offsets`, MISC has each token's place."""
    gaps = list(map(piece.text.__getitem__, map(slice, tokens.stops, tokens.starts[1:])))
    text = "".join(map(add, tokens.forms, [*map(_as_space, gaps), ""]))
    following = piece.text[tokens.stops[-1] : tokens.stops[-1] + 1]
    gaps.append("" if following.strip().strip("\ufeff") else " ")
    misc = list(map(_spacing, gaps))
    if not piece.text.isascii():
        _keep_invisible(piece.text, tokens, misc)
    starts, stops = tokens.starts, tokens.stops
    if piece.start:
        starts, stops = [piece.start + start for start in starts], [piece.start + stop for stop in stops]
    if offsets:
        ranges = (f"TokenRange={start}:{stop}" for start, stop in zip(starts, stops))
        misc = [span if own == "_" else f"{own}|{span}" for own, span in zip(misc, ranges)]
    line = piece.line + piece.text.count("\n", 0, tokens.starts[0])
    comments.append(f"# text = {text}")
    return Sentence.from_tokens(tokens.forms, tokens.words, misc, comments, line, (starts, stops))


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
