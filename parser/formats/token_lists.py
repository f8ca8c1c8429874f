"""Annotated sentences as the token lists of the `conllu` package.

That package's own reader is not used, since it cuts a form at two spaces and a MISC value at its second `=`.
"""

from functools import lru_cache
from typing import Any

from conllu.exceptions import ParseException
from conllu.models import Metadata, Token, TokenList
from conllu.parser import parse_id_value, parse_paired_list_value

from treeshift.parser.sentence import COLUMNS, Annotation, Sentence


def token_list(sentence: Sentence, annotation: Annotation) -> TokenList:
    """Return a sentence with its annotation, as a token list that serialises to the same CoNLL-U."""
    tokens, metadata = [], Metadata()
    for line in sentence.with_columns(annotation).rstrip("\n").split("\n"):
        if line.startswith("#"):
            key, equals, value = line[1:].partition("=")
            metadata[key.strip()] = value.strip() if equals else None
        elif sentence.layout is COLUMNS:
            tokens.append(_standard_token(*line.split("\t")))
        else:
            fields = zip(sentence.layout, line.split("\t"))
            tokens.append(Token({column.lower(): _value(column, text) for column, text in fields}))
    return TokenList(tokens, metadata)


def _standard_token(
    number: str, form: str, lemma: str, upos: str, xpos: str, feats: str, head: str, deprel: str, deps: str, misc: str
) -> Token:
    """Return what `_value` makes of the ten usual columns, only faster."""
    return Token(
        id=int(number) if number.isdigit() else _value("id", number),
        form=form,
        lemma=lemma,
        upos=upos,
        xpos=None if xpos == "_" else xpos,
        feats=None if feats == "_" else _pairs(feats).copy(),
        head=int(head) if head.isdigit() else None,
        deprel=deprel,
        deps=None if deps == "_" else _value("deps", deps),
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
