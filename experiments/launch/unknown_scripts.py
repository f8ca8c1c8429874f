"""Text in a script that the transformer has no subwords for. Its vectors are then noise, and `compact` is better."""

from collections.abc import Sequence
from functools import lru_cache

from treeshift.experiments.data.parts import Part
from treeshift.experiments.runs.spec import RunSpec

_OWN_RECIPES = ("accurate", "transformer", "tuned", "large")  # the papers' recipes run as they are asked for
_MOST_UNKNOWN = 0.5  # the share of the training words
_SAMPLED = 200  # sentences of each domain


def is_unreadable(spec: RunSpec, *, downloads: bool) -> bool:
    """Return whether a built-in recipe's transformer would tokenise most of a run's text as unknown subwords."""
    embedding = spec.config.embedding
    if spec.recipe.name not in _OWN_RECIPES or not embedding.transformer or embedding.tags or spec.start:
        return False
    return _mostly_unknown(str(embedding.model), tuple(spec.parts), downloads)


@lru_cache(maxsize=64)
def _mostly_unknown(model: str, parts: Sequence[Part], downloads: bool) -> bool:
    words = [form for part in parts for sentence in part.train[:_SAMPLED] for form in sentence.forms]
    doubtful = [word for word in words if not word.isascii()]
    if len(doubtful) <= _MOST_UNKNOWN * len(words):
        return False
    from treeshift.parser.network.encoders.loading import count_unknown  # slow to import

    return count_unknown(model, doubtful, downloads=downloads) > _MOST_UNKNOWN * len(words)


def notice_of(spec: RunSpec) -> str:
    """Return the notice that a run's transformer does not know the script of its text."""
    model, recipe = spec.config.embedding.model, spec.recipe.name
    return f"{model} does not know the script of this text, so recipe=compact will parse better than recipe={recipe}."
