"""What the UD validator asks of a parsed sentence, beyond its words' columns."""

import re
from dataclasses import replace
from urllib.parse import quote

from treeshift.parser.sentence import Sentence

_WHITE = re.compile(r"\s")
_EMPTY_NODE = re.compile(r"\n[0-9]+\.[0-9]+\t[^\n]*")


def surface(sentence: Sentence) -> list[tuple[str, list[int], bool]]:
    """Return each token's form, its words' places from 0, and whether its MISC lets a space follow."""
    form, tokens, covered = sentence.layout.index("form"), [], 0
    misc = sentence.layout.index("misc") if "misc" in sentence.layout else 0
    for row in (line.split("\t") for line in sentence.text.split("\n") if line[0] != "#"):
        first, _, last = row[0].partition("-")
        if first.isdigit() and covered < int(first) <= int(last or first) <= len(sentence):
            covered = int(last or first)
            tokens.append(
                (row[form], list(range(int(first) - 1, covered)), "SpaceAfter=No" not in row[misc].split("|"))
            )
    return tokens


def text_of(sentence: Sentence) -> str:
    """Return the sentence's `# text`, or else its tokens with the spaces that MISC gives them."""
    if (text := sentence.comment("text")) is not None:
        return text
    return "".join(f"{form} " if space else form for form, _, space in surface(sentence)).rstrip()


def without_spaces(sentence_id: str) -> str:
    """Return an id with its white space written as in a URL, since a `sent_id` may hold none."""
    return _WHITE.sub(lambda found: quote(found[0]), sentence_id)


def newdoc_comment(document_id: str) -> str:
    """Return the comment that opens a document. Of white space, only plain spaces stay as they are."""
    return f"# newdoc id = {' '.join(map(without_spaces, document_id.split(' ')))}"


def completed(sentence: Sentence, sentence_id: str) -> Sentence:
    """Return the sentence with `sent_id` and `text`, and without the empty nodes of its old enhanced graph."""
    if not len(sentence):
        return sentence
    lines = _EMPTY_NODE.sub("", "\n" + sentence.text)[1:].split("\n")
    start = next(index for index, line in enumerate(lines) if line[0] != "#")
    if sentence.comment("text") is None:
        lines.insert(start, f"# text = {text_of(sentence)}")
    if sentence.comment("sent_id") is None:
        lines.insert(start, f"# sent_id = {without_spaces(sentence_id)}")
    return replace(sentence, text="\n".join(lines))
