"""Finding the dev and test sentences in other text, however it was tokenised, anonymised or cut."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.splitting import wording
from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence

_RUN = 40  # letters and digits


def _letters(sentence: Sentence) -> str:
    forms = (form for form, _, _ in surface(sentence) if not form.startswith(("@", "http")))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", "".join(forms).lower())))


def mark_of(sentence: Sentence) -> str:
    """What its copies share, without its text. Runs keep these, so it must not change."""
    return digest([_letters(sentence) or wording(sentence)])[:12]


def _runs(sentence: Sentence) -> Iterator[str]:
    letters = _letters(sentence)
    yield wording(sentence)
    yield from (letters[start : start + _RUN] for start in range(max(bool(letters), len(letters) - _RUN + 1)))


class HeldOut:
    """A sentence is `in` it if it has the wording of one of these, or shares a run of 40 letters with one."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._runs = {run for sentence in sentences for run in _runs(sentence)}
        self._verdicts: dict[str, bool] = {}

    def __contains__(self, sentence: Sentence) -> bool:
        return not self._runs.isdisjoint(_runs(sentence))

    def others(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """It remembers its verdicts, for the many runs that ask about one treebank."""
        self._verdicts |= {s.text: s in self for s in sentences if s.text not in self._verdicts}
        return [sentence for sentence in sentences if not self._verdicts[sentence.text]]
