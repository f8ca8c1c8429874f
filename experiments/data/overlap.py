"""Finding the dev and test sentences in other text, however it was tokenised, anonymised or cut."""

import unicodedata
from collections.abc import Iterable, Iterator

from treeshift.experiments.data.splitting import wording
from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence

_RUN = 40  # letters and digits


def _runs(sentence: Sentence) -> Iterator[str]:
    forms = (form for form, _, _ in surface(sentence) if not form.startswith(("@", "http")))
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFC", "".join(forms).lower())))
    yield wording(sentence)
    yield from (letters[start : start + _RUN] for start in range(max(bool(letters), len(letters) - _RUN + 1)))


class HeldOut:
    """A sentence is `in` it if it has the wording of one of these, or shares a run of 40 letters with one."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._runs = {run for sentence in sentences for run in _runs(sentence)}

    def __contains__(self, sentence: Sentence) -> bool:
        return not self._runs.isdisjoint(_runs(sentence))
