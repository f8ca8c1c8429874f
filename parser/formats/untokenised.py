"""Telling text that has not been tokenised, which a model without a tokeniser would parse badly."""

import re

from treeshift.parser.errors import DataError

_GLUED = re.compile(r"(?<!&)\b[^\W\d_]{2,}[,;:!?]+$|\w[，。！？；、]")
_GLUED_STOP = re.compile(r"[^\W\d_]{3}\.+$")
_MARK = re.compile(r"[,;:!?.，。！？；、]+")
_SAMPLE = 200  # lines
_END = 30  # characters of a word


def require_tokenised(opening: str, name: str) -> None:
    """Raise unless a text's first lines are tokenised sentences, in which punctuation mostly stands alone."""
    lines = [line.split() for line in opening.split("\n")[:_SAMPLE] if line.strip()]
    if len(lines) > 1 and all(len(line) == 1 and not _GLUED.search(line[0][-_END:]) for line in lines):
        raise DataError(
            f"{name} has one word on each line. If blank lines end its sentences, add --format vertical. "
            "If each line is a sentence, add --format text."
        )
    words = [word[-_END:] for line in lines for word in line]
    glued = [word for word in words if _GLUED.search(word)]
    glued += [line[-1][-_END:] for line in lines if _GLUED_STOP.search(line[-1][-_END:])]
    if len(glued) > sum(bool(_MARK.fullmatch(word)) for word in words):
        raise DataError(
            f"{name} looks untokenised: it has words such as {glued[0]!r}. This model has no tokeniser, so it would "
            "parse them badly. Tokenise the text, or train a model with predict=all. If these are the tokens that "
            "you mean, name the format, as with --format text."
        )
