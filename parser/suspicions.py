"""Refusing input that a model would parse badly, unless its user has said that it is meant."""

import re
from collections.abc import Sequence

from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Sentence

# So many unknown tags show another tag set: a tenth, if they are not just a few; or most.
_STRANGE_SHARE, _FEW_TAGS, _MOST_TAGS = 0.1, 10, 0.5
_GLUED = re.compile(r"(?<!&)\b[^\W\d_]{2,}[,;:!?]+$|\w[，。！？；、]")
_GLUED_STOP = re.compile(r"[^\W\d_]{3}\.+$")
_MARK = re.compile(r"[,;:!?.，。！？；、]+")
_ANY_TAGS = (
    "Tag the input with the model's tag set, or use a model that reads no tags. "
    "If this is meant, add --any-tags (in Python, any_tags=True)."
)
_SAMPLE = 200  # lines
_END = 30  # characters of a word


def require_known_tags(
    sentences: Sequence[Sentence], column: str, known: Sequence[str], remedy: str = _ANY_TAGS
) -> None:
    """Raise if the sentences' tags are from another tag set than the model's."""
    tags = [tag for sentence in sentences for tag in sentence.tags(column) if tag != "_"]
    known_set = set(known)
    strange = [tag for tag in tags if tag not in known_set]
    share = len(strange) / max(1, len(tags))
    if share > _MOST_TAGS or (share > _STRANGE_SHARE and len(strange) >= _FEW_TAGS):
        raise DataError(
            f"{share:.0%} of the input's {column.upper()} tags are new to this model, such as {strange[0]}, so it "
            f"would parse badly. It knows {' '.join(known[:12])} and so on. {remedy}"
        )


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
