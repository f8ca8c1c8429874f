"""Signs that a model is given input that it will parse badly."""

import re
from collections.abc import Sequence

from treeshift.parser.sentence import Sentence
from treeshift.parser.vocabulary import Vocabulary

_STRANGE_TAGS = 0.1  # the share of unknown tags that earns a warning
_GLUED, _MARK = re.compile(r"(?<!&)\b[^\W\d_]{2,}[,;:!?]+$"), re.compile(r"[,;:!?.]+")
_GLUED_STOP = re.compile(r"[^\W\d_]{3}\.+$")
_SAMPLE = 200  # sentences


def strange_tags(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> str | None:
    column, known = vocabulary.tag_column, set(vocabulary.tags)
    tags = [tag for sentence in sentences for tag in sentence.tags(column)] if column else []
    if (share := sum(tag not in known for tag in tags) / max(1, len(tags))) <= _STRANGE_TAGS:
        return None
    return (
        f"{share:.0%} of the {str(column).upper()} tags are new to this model, so it will parse badly. "
        f"It knows {' '.join(vocabulary.tags[:12])} ..."
    )


def untokenised(sentences: Sequence[Sentence], *, has_tokeniser: bool) -> str | None:
    """More punctuation clings to words than stands alone."""
    sample = [s.forms for s in sentences[:_SAMPLE] if s.comment("text") is None]
    glued = [form for forms in sample for form in forms if _GLUED.search(form[-30:])]
    glued += [forms[-1] for forms in sample if _GLUED_STOP.search(forms[-1][-30:])]
    if len(glued) <= sum(bool(_MARK.fullmatch(form)) for forms in sample for form in forms):
        return None
    remedy = "Use the format raw or lines" if has_tokeniser else "Tokenise it, or train a model with predict=all"
    return f"the input looks untokenised (it has words such as {glued[0][-30:]!r}), so it will parse badly. {remedy}."
