"""Annotated sentences as the token lists of the `conllu` package.

That package's own reader is not used, since it cuts a form at two spaces and a MISC value at its second `=`.
"""

from typing import Any

from conllu.exceptions import ParseException
from conllu.models import Metadata, Token, TokenList
from conllu.parser import parse_id_value, parse_paired_list_value

from treeshift.parser.sentence import Annotation, Sentence


def token_list(sentence: Sentence, annotation: Annotation) -> TokenList:
    """Return a sentence with its annotation, as a token list that serialises to the same CoNLL-U."""
    tokens, metadata = [], Metadata()
    for line in sentence.with_columns(annotation).rstrip("\n").split("\n"):
        if line.startswith("#"):
            key, equals, value = line[1:].partition("=")
            metadata[key.strip()] = value.strip() if equals else None
        else:
            fields = zip(sentence.layout, line.split("\t"))
            tokens.append(Token({column.lower(): _value(column, text) for column, text in fields}))
    return TokenList(tokens, metadata)


def attributes(text: str) -> dict[str, str | None] | None:
    """Return FEATS or MISC as a dictionary, or None for `_`."""
    if text == "_":
        return None
    parts = (item.partition("=") for item in text.split("|"))
    return {key: None if value == "_" else value for key, _, value in parts}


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
