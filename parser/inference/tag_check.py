"""Refusing input whose tags are from another tag set than the model's."""

from collections.abc import Sequence

from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Sentence

# So many unknown tags show another tag set: a tenth, if they are not just a few; or most.
_STRANGE_SHARE, _FEW_TAGS, _MOST_TAGS = 0.1, 10, 0.5
_ANY_TAGS = (
    "Tag the input with the model's tag set, or use a model that reads no tags. "
    "If this is meant, add --any-tags (in Python, any_tags=True)."
)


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
