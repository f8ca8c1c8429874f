"""How a treebank is annotated, as far as that decides what a run reads and how it is judged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from treeshift.parser.sentence import Sentence
from treeshift.parser.text.universal import RELATIONS

_TAG_COLUMNS = ("xpos", "upos")
_OWN_SUBTYPES = 0.05  # the share of the words


@dataclass(frozen=True, eq=False)
class Conventions:
    """A treebank's tags, by column, and the kind of its labels."""

    tags: dict[str, Counter[str]]
    filled: dict[str, float]  # the least share of a file's words that have a tag
    needs_subtypes: bool  # it has labels such as SUD's `comp:obj`, which mean little without their second part

    @classmethod
    def of(cls, files: Sequence[Sequence[Sentence]]) -> "Conventions":
        """Count the tags and labels of a treebank's files."""
        tags, filled = {}, {}
        for column in _TAG_COLUMNS:
            counts = [Counter(chain.from_iterable(sentence.tags(column) for sentence in file)) for file in files]
            filled[column] = min(1 - each["_"] / each.total() for each in counts)
            tags[column] = sum(counts, Counter[str]())
            del tags[column]["_"]
        labels = Counter(chain.from_iterable(sentence.labels for file in files for sentence in file))
        own = sum(n for label, n in labels.items() if ":" in label and label.partition(":")[0] not in RELATIONS)
        return cls(tags, filled, own > _OWN_SUBTYPES * labels.total())

    def share_unknown_to(self, other: "Conventions", column: str) -> float:
        """Return the share of this treebank's words whose tag the other treebank never uses."""
        own = self.tags[column]
        return sum(count for tag, count in own.items() if tag not in other.tags[column]) / max(1, own.total())
