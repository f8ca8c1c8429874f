"""Finding the dev and test sentences in other text, however it was tokenised or anonymised."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.splitting import wording
from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence

_RUN, _LEAST_PIECE = 40, 12  # letters and digits


def _letters(sentence: Sentence) -> str:
    forms = (form for form, _, _ in surface(sentence) if not form.startswith(("@", "http")))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", "".join(forms).lower())))


def mark_of(sentence: Sentence) -> str:
    """What its copies share, without its text. Runs keep these, so it must not change."""
    return digest([_letters(sentence) or wording(sentence)])[:12]


def runs_of(sentence: Sentence) -> Iterator[str]:
    letters = _letters(sentence)
    yield wording(sentence)
    yield from (letters[start : start + _RUN] for start in range(max(bool(letters), len(letters) - _RUN + 1)))


class HeldOut:
    """A sentence is `in` it if it has the wording of one of these, or shares a run of 40 letters with one."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._sentences, self._runs = sentences, {run for sentence in sentences for run in runs_of(sentence)}
        self._verdicts: dict[str, bool] = {}

    def __contains__(self, sentence: Sentence) -> bool:
        return not self._runs.isdisjoint(runs_of(sentence))

    def others(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """It remembers its verdicts, for the many runs that ask about one treebank."""
        self._verdicts |= {s.text: s in self for s in sentences if s.text not in self._verdicts}
        return [sentence for sentence in sentences if not self._verdicts[sentence.text]]

    def without_pieces(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """For text that was cut anew: also without those that lie within one of these, or hold a short one."""
        texts = list(map(_letters, self._sentences))
        whole, short = " ".join(texts), defaultdict(list)
        for text in (text for text in texts if _LEAST_PIECE <= len(text) < _RUN):
            short[text[:_LEAST_PIECE]].append(text)

        def overlaps(own: str) -> bool:
            starts = (own[start : start + _LEAST_PIECE] for start in range(len(own)))
            holds = any(text in own for start in starts if start in short for text in short[start])
            return holds or (_LEAST_PIECE <= len(own) < _RUN and own in whole)

        return [sentence for sentence in self.others(sentences) if not overlaps(_letters(sentence))]
