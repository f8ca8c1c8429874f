"""Signs that two treebanks were annotated by different rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from treeshift.parser.scoring import universal
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.words import normalise

_COMMON, _SETTLED = 8, 0.8  # so many uses, and this share of them, make a convention
_STRANGE = 0.05  # the share of the words that shows another set of labels
_MOST_LISTED, _SHORTEST_EXAMPLE = 5, 4
Place = tuple[Sentence, int]  # a word, counted from 0
Traits = Callable[[Sentence], tuple[Sequence[str], Sequence[str]]]  # for each word a key, and its value


class Departure(NamedTuple):
    """One difference in annotation conventions between target and source, with an example from each if possible."""

    description: str
    words: int  # of the target that it concerns
    ours: Place
    theirs: Place | None


def _relations(sentence: Sentence) -> list[str]:
    return list(map(universal, sentence.labels))


def _sides(sentence: Sentence) -> list[str]:
    return ["_" if head < 1 else "before" if head <= word else "after" for word, head in enumerate(sentence.heads)]


class _Usage:
    """Counts of the values that a treebank gives to each key, with a short example of each pair."""

    def __init__(self, sentences: Sequence[Sentence], traits: Traits) -> None:
        pairs = Counter[tuple[str, str]]()
        self._sentence_with: dict[tuple[str, str], Sentence] = {}
        self._traits = traits
        for sentence in sorted(sentences, key=lambda each: (len(each) >= _SHORTEST_EXAMPLE, -len(each))):
            own = list(zip(*traits(sentence)))
            pairs.update(own)
            self._sentence_with.update(dict.fromkeys(own, sentence))
        self.by_key, self.values = defaultdict[str, Counter[str]](Counter), Counter[str]()
        for (key, value), count in pairs.items():
            if value != "_":
                self.by_key[key][value] += count
                self.values[value] += count

    def convention(self, key: str) -> str | None:
        counts = self.by_key.get(key, Counter())
        least = max(_COMMON, _SETTLED * counts.total())
        return next((value for value, count in counts.items() if count >= least), None)

    def example(self, key: str, value: str | None = None) -> Place:
        """Return an example word for a key: one with the given value, or else with the key's most frequent value."""
        pair = key, value or self.by_key[key].most_common(1)[0][0]
        sentence = self._sentence_with[pair]
        return sentence, list(zip(*self._traits(sentence))).index(pair)


def departures(source: Sequence[Sentence], target: Sequence[Sentence]) -> list[Departure]:
    """Return the apparent differences in annotation conventions between target and source, the most frequent first."""
    columns: dict[str, Callable[[Sentence], Sequence[str]]] = {
        "relation": _relations,
        "UPOS": lambda sentence: sentence.upos,
        "XPOS": lambda sentence: sentence.xpos,
    }
    found: list[Departure] = []
    for name, values_of in columns.items():
        traits = _by_form(values_of)
        found += _in_column(name, _Usage(source, traits), _Usage(target, traits))
    theirs, ours = (
        _Usage(each, lambda sentence: (_relations(sentence), _sides(sentence))) for each in (source, target)
    )
    found += _in_conventions(
        theirs, ours, "the head of {key} comes {theirs} it in the source, and {ours} it in the target"
    )
    return sorted(found, key=lambda departure: -departure.words)


def _by_form(values_of: Callable[[Sentence], Sequence[str]]) -> Traits:
    return lambda sentence: (list(map(normalise, sentence.forms)), values_of(sentence))


def _in_column(name: str, theirs: _Usage, ours: _Usage) -> Iterator[Departure]:
    strange = Counter({value: n for value, n in ours.values.items() if theirs.values and value not in theirs.values})
    share = strange.total() / max(1, ours.values.total())
    if share > _STRANGE:
        listed = [value for value, _ in strange.most_common(_MOST_LISTED)]
        description = f"the source never uses the {name} of {share:.0%} of the target's words: {', '.join(listed)}"
        yield Departure(description, strange.total(), *_examples(listed[0], theirs, ours))
    elif name != "XPOS":
        for value in [value for value, count in strange.items() if count >= _COMMON]:
            yield Departure(
                f"the source never uses the {name} {value}", strange[value], *_examples(value, theirs, ours)
            )
        yield from _in_conventions(theirs, ours, "“{key}” is {theirs} in the source and {ours} in the target")


def _examples(value: str, theirs: _Usage, ours: _Usage) -> tuple[Place, Place | None]:
    """Return a word of the target that has this value, and the same word in the source if that has it."""
    forms = [form for form, values in ours.by_key.items() if value in values]
    form = max(forms, key=lambda each: (each in theirs.by_key, ours.by_key[each][value]))
    return ours.example(form, value), theirs.example(form) if form in theirs.by_key else None


def _in_conventions(theirs: _Usage, ours: _Usage, wording: str) -> Iterator[Departure]:
    for key, counts in ours.by_key.items():
        own, other = ours.convention(key), theirs.convention(key)
        if own and other and own != other:
            description = wording.format(key=key, theirs=other, ours=own)
            yield Departure(description, counts[own], ours.example(key, own), theirs.example(key, other))
