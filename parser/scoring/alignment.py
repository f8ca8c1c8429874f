"""The CoNLL 2018 measures (Zeman et al. 2018), between two files that divide one text differently."""

import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from treeshift.parser.errors import DataError
from treeshift.parser.formats.valid import surface
from treeshift.parser.scoring.attachment import Counts, RelationCount, universal
from treeshift.parser.scoring.columns import COLUMN_OF, agrees, universal_features
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.universal import CONTENT_RELATIONS, FUNCTION_RELATIONS

Span = tuple[int, int]  # of the text without its spaces
ROOT = -1


class Word(NamedTuple):
    """One syntactic word of a file, with the place of its token in the text."""

    span: Span  # its token's
    shares_token: bool
    sentence: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int  # a place in the file's words, or ROOT
    label: str

    @property
    def relation(self) -> str:
        """Return the word's relation without a subtype."""
        return universal(self.label)


def _unspaced(form: str) -> str:
    return form if form.isalnum() else "".join(c for c in form if unicodedata.category(c) != "Zs")


class AlignedFile:
    """A CoNLL-U file's words, and the spans of its tokens and sentences in the text without spaces."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.words, self.tokens, self.sentences = list[Word](), list[Span](), list[Span]()
        self.lines, forms, at = [sentence.line for sentence in sentences], [], 0
        for number, sentence in enumerate(sentences):
            columns = list(zip(*map(sentence.column, ("lemma", "upos", "xpos", "feats"))))
            start, before = at, len(self.words)
            for form, places, _ in surface(sentence):
                forms.append(_unspaced(form))
                self.tokens.append(span := (at, at + len(forms[-1])))
                at, several = span[1], len(places) > 1
                for n in places:
                    head = before + sentence.heads[n] - 1 if sentence.heads[n] else ROOT
                    own = sentence.forms[n] if several else forms[-1]
                    lemma, upos, xpos, feats = columns[n]
                    self.words.append(
                        Word(span, several, number, own, lemma, upos, xpos, feats, head, sentence.labels[n])
                    )
            self.sentences.append((start, at))
        self.text = "".join(forms)

    def line_at(self, place: int) -> int:
        """Return the file's line on which the sentence at that place in the text starts."""
        return self.lines[bisect_right(self.sentences, place, key=lambda span: span[0]) - 1]


def _region_end(sides: Sequence[Sequence[Word]], places: list[int], end: int) -> None:
    """Advance both files' word positions past all words that overlap a multiword token which ends at `end`."""

    def inside(side: int) -> bool:
        word = sides[side][places[side]] if places[side] < len(sides[side]) else None
        return word is not None and (word.span[0] < end if word.shares_token else word.span[1] <= end)

    while inside(0) or inside(1):
        starts = [(words[at].span[0], side) for side, (words, at) in enumerate(zip(sides, places)) if at < len(words)]
        side = min(starts)[1]
        if (word := sides[side][places[side]]).shares_token:
            end = max(end, word.span[1])
        places[side] += 1


def _common(left: Sequence[str], right: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. On a tie, the left side's word is skipped."""
    longest = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]
    for i in reversed(range(len(left))):
        for j in reversed(range(len(right))):
            if left[i] == right[j]:
                longest[i][j] = 1 + longest[i + 1][j + 1]
            else:
                longest[i][j] = max(longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i] == right[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1


def _pairs(gold: Sequence[Word], system: Sequence[Word]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of aligned words.

    They are aligned by their spans, or near multiword tokens by their forms.
    """
    sides, places = (gold, system), [0, 0]
    while places[0] < len(gold) and places[1] < len(system):
        here = gold[places[0]], system[places[1]]
        if here[0].shares_token or here[1].shares_token:
            lead = int(not here[0].shares_token)
            if not (other := here[1 - lead]).shares_token and other.span[0] < here[lead].span[0]:
                places[1 - lead] += 1
            firsts = list(places)
            _region_end(sides, places, here[lead].span[1])
            forms = ([word.form.lower() for word in words[a:b]] for words, a, b in zip(sides, firsts, places))
            yield from ((firsts[0] + i, firsts[1] + j) for i, j in _common(*forms))
        elif here[0].span == here[1].span:
            yield places[0], places[1]
            places = [places[0] + 1, places[1] + 1]
        elif here[0].span[0] > here[1].span[0]:
            places[1] += 1
        else:
            places[0] += 1


@dataclass
class Alignment:
    """An alignment matches the words of a gold file with those of a parser's output for the same text."""

    gold: AlignedFile
    system: AlignedFile
    to_gold: dict[int, int] = field(init=False)  # for each system word that has a match

    def __post_init__(self) -> None:
        if self.gold.text != self.system.text:
            at = sum(1 for _ in takewhile(bool, map(eq, self.gold.text, self.system.text)))
            gold, system = (
                f"{side.text[at : at + 20]!r} (line {side.line_at(at)})" if side.text[at:] else "nothing more"
                for side in (self.gold, self.system)
            )
            raise DataError(f"The files are not of one text: the gold file has {gold} where the other has {system}.")
        self.to_gold = {theirs: ours for ours, theirs in _pairs(self.gold.words, self.system.words)}
        self._functional = [_functional_children(side.words) for side in (self.gold, self.system)]

    def attached(self, ours: int, theirs: int) -> bool:
        """Return whether a gold word and the system's word that matches it have the same head."""
        head = self.system.words[theirs].head
        return self.gold.words[ours].head == (ROOT if head == ROOT else self.to_gold.get(head))

    def labelled(self, ours: int, theirs: int) -> bool:
        """Return whether they have the same head and relation."""
        return self.attached(ours, theirs) and self.gold.words[ours].relation == self.system.words[theirs].relation

    def _agree(self, *columns: str) -> Callable[[int, int], bool]:
        gold, system = self.gold.words, self.system.words
        return lambda g, s: all(agrees(name, getattr(gold[g], name), getattr(system[s], name)) for name in columns)

    def _same_function_words(self, ours: int, theirs: int) -> bool:
        def traits(word: Word) -> Hashable:
            return word.relation, word.upos, universal_features(word.feats)

        wanted = [(child, traits(self.gold.words[child])) for child in self._functional[0].get(ours, ())]
        found = self._functional[1].get(theirs, ())
        return wanted == [(self.to_gold.get(child), traits(self.system.words[child])) for child in found]

    def _f1(self, *tests: Callable[[int, int], bool], content: bool = False) -> float:
        def counts(word: Word) -> bool:
            return not content or word.relation in CONTENT_RELATIONS

        pairs = ((g, s) for s, g in self.to_gold.items() if counts(self.gold.words[g]))
        right = sum(all(test(*pair) for test in tests) for pair in pairs)
        return 200 * right / max(1, sum(map(counts, [*self.gold.words, *self.system.words])))

    def measures(self) -> dict[str, float]:
        """Return the F1 score of each measure, in percent."""
        gold, system, labelled, agree = self.gold, self.system, self.labelled, self._agree
        spans = {"tokens": (gold.tokens, system.tokens), "sentences": (gold.sentences, system.sentences)}
        return {
            "las": self._f1(labelled),
            "uas": self._f1(self.attached),
            "clas": self._f1(labelled, content=True),
            "las_subtypes": self._f1(self.attached, agree("label")),
            **{name: 200 * len(set(a) & set(b)) / (len(a) + len(b)) for name, (a, b) in spans.items()},
            "words": self._f1(),
            **{name: self._f1(agree(name)) for name in ("upos", "xpos", "feats")},
            "alltags": self._f1(agree("upos", "xpos", "feats")),
            "lemmas": self._f1(agree("lemma")),
            "mlas": self._f1(labelled, agree("upos", "feats"), self._same_function_words, content=True),
            "blex": self._f1(labelled, agree("lemma"), content=True),
        }

    def counts(self) -> Counts:
        """Return the counts by gold sentence. Those by relation take in every word of either file."""
        size, relations = len(self.gold.sentences), defaultdict[str, RelationCount](RelationCount)
        words, with_subtypes, content_right, content_total = ([0] * size for _ in range(4))
        for word in self.gold.words:
            words[word.sentence] += 1
            relations[word.relation].gold += 1
            content_total[word.sentence] += word.relation in CONTENT_RELATIONS
        for word, sentence in zip(self.system.words, self._gold_sentences()):
            relations[word.relation].system += 1
            content_total[sentence] += word.relation in CONTENT_RELATIONS
        for theirs, ours in self.to_gold.items():
            word, right = self.gold.words[ours], self.labelled(ours, theirs)
            relations[word.relation].correct += right
            with_subtypes[word.sentence] += right and word.label == self.system.words[theirs].label
            content_right[word.sentence] += 2 * (right and word.relation in CONTENT_RELATIONS)
        content = list(zip(content_right, content_total))
        return Counts(words, self.right("uas"), self.right("las"), with_subtypes, dict(relations), content)

    def right(self, measure: str) -> list[int]:
        """Return how many words of each gold sentence are right by "las", "uas", or a column's measure."""
        test = {"las": self.labelled, "uas": self.attached}.get(measure) or self._agree(COLUMN_OF[measure])
        counts = [0] * len(self.gold.sentences)
        for theirs, ours in self.to_gold.items():
            counts[self.gold.words[ours].sentence] += test(ours, theirs)
        return counts

    def system_words(self) -> list[int]:
        """Return how many of the system's words start in each gold sentence."""
        counts = Counter(self._gold_sentences())
        return [counts[sentence] for sentence in range(len(self.gold.sentences))]

    def _gold_sentences(self) -> list[int]:
        """Return the gold sentence in which each of the system's words starts."""
        starts = [span[0] for span in self.gold.sentences]
        return [bisect_right(starts, word.span[0]) - 1 for word in self.system.words]


def _functional_children(words: Sequence[Word]) -> dict[int, list[int]]:
    children = defaultdict(list)
    for place, word in enumerate(words):
        if word.relation in FUNCTION_RELATIONS:
            children[word.head].append(place)
    return children


def align(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Alignment:
    """Match the words of two annotations of one text, or raise if their texts differ."""
    return Alignment(AlignedFile(gold), AlignedFile(system))
