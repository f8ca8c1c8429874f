"""Annotated sentences as the token lists of the `conllu` package.

That package's own reader is not used, since it cuts a form at two spaces and a MISC value at its second `=`.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from conllu.exceptions import ParseException
from conllu.models import Metadata, Token, TokenList
from conllu.parser import parse_id_value, parse_paired_list_value

from treeshift.parser.sentence import COLUMNS, Annotation, Sentence


def token_list(sentence: Sentence, annotation: Annotation) -> TokenList:
    """Return a parsed sentence with its annotation, as a token list that serialises to the same CoNLL-U."""
    metadata = Metadata()
    rows = []
    for line in sentence.text.split("\n"):
        if line.startswith("#"):
            key, equals, value = line[1:].partition("=")
            metadata[key.strip()] = value.strip() if equals else None
        else:
            rows.append(line.split("\t"))
    word_rows = rows if len(rows) == len(sentence) else [row for row in rows if row[0].isdigit()]
    columns = dict(zip(sentence.layout, zip(*word_rows))) | dict(annotation)
    words: Iterator[Token]
    if sentence.layout == COLUMNS and word_rows:
        words = map(_standard_token, *map(columns.__getitem__, COLUMNS))
    else:
        by_word = zip(*(columns[name] for name in sentence.layout if word_rows))
        words = (_token(sentence.layout, ["_" if value is None else str(value) for value in row]) for row in by_word)
    return TokenList([next(words) if row[0].isdigit() else _token(sentence.layout, row) for row in rows], metadata)


def _token(layout: Sequence[str], row: Sequence[str]) -> Token:
    return Token({column.lower(): _value(column, text) for column, text in zip(layout, row)})


def _standard_token(
    number: str, form: str, lemma: str, upos: str, xpos: str, feats: str, head: int, deprel: str, deps: None, misc: str
) -> Token:
    """Return the same as `_token` for a word with the ten standard columns, but faster."""
    return Token(
        id=int(number),
        form=form,
        lemma=lemma or "_",
        upos=upos or "_",
        xpos=None if xpos == "_" else xpos,
        feats=None if feats in ("_", None) else _pairs(feats).copy(),
        head=head,
        deprel=deprel,
        deps=deps,
        misc=None if misc == "_" else _pairs(misc).copy(),
    )


@lru_cache(maxsize=1 << 12)
def _pairs(text: str) -> dict[str, str | None]:
    parts = (item.partition("=") for item in text.split("|"))
    return {key: None if value == "_" else value for key, _, value in parts}


def attributes(text: str) -> dict[str, str | None] | None:
    """Return FEATS or MISC as a dictionary, or None for `_`."""
    return None if text == "_" else _pairs(text).copy()


def _value(column: str, text: str) -> Any:
    if column in ("feats", "misc"):
        return attributes(text)
    if column == "head":
        return int(text) if text.isdigit() else None
    if column == "xpos" and text == "_":
        return None
    try:
        if column == "id":
            return parse_id_value(text)
        if column == "deps":
            return parse_paired_list_value(text)
    except ParseException:
        return text
    return text
