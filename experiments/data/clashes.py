"""Signs that two treebanks were annotated by different rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from treeshift.parser.scoring import universal
from treeshift.parser.sentence import Sentence
from treeshift.parser.words import normalise

_STRANGE, _COMMON, _SETTLED = 0.05, 12, 0.8  # a share of the words; a count; the share that makes a convention
_COLUMNS: dict[str, Callable[[Sentence], Sequence[str]]] = {
    "relation": lambda sentence: list(map(universal, sentence.labels)),
    "UPOS": lambda sentence: sentence.upos,
    "XPOS": lambda sentence: sentence.xpos,
}
_MOST_LISTED = 5


def clashes(source: Sequence[Sentence], target: Sequence[Sentence]) -> Iterator[str]:
    """Yield a description of each way in which the source seems to be annotated otherwise than the target."""
    for name, values_of in _COLUMNS.items():
        (theirs, known), (ours, used) = (_counts(sentences, values_of) for sentences in (source, target))
        strange = Counter({value: count for value, count in used.items() if known and value not in known})
        if strange.total() > _STRANGE * used.total():
            listed = ", ".join(value for value, _ in strange.most_common(_MOST_LISTED))
            yield f"it never uses the {name} of {strange.total() / used.total():.0%} of the target's words: {listed}"
        elif name != "XPOS":
            found = ((form, _convention(theirs[form]), _convention(counts)) for form, counts in ours.items())
            if words := [f"“{form}” is {a} there and {b} in the target" for form, a, b in found if a and b and a != b]:
                yield f"some words usually have another {name}: {'; '.join(words[:_MOST_LISTED])}"


def _counts(
    sentences: Sequence[Sentence], values_of: Callable[[Sentence], Sequence[str]]
) -> tuple[dict[str, Counter[str]], Counter[str]]:
    """Count a column's values by form, and in all."""
    by_form, total = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for (form, value), count in Counter(pair for s in sentences for pair in zip(s.forms, values_of(s))).items():
        if value != "_":
            by_form[normalise(form)][value] += count
            total[value] += count
    return by_form, total


def _convention(counts: Counter[str]) -> str | None:
    return next((value for value, count in counts.items() if count >= max(_COMMON, _SETTLED * counts.total())), None)
