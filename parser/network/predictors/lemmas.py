"""The predictor of lemmas: it chooses among the edit scripts that fit a word."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import compress
from operator import ne

import numpy as np
from torch import Tensor

from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch, Layout
from treeshift.parser.network.predictors.lemma_scripts import (
    ScriptLexicon,
    always,
    extended_lemmas,
    lemma_inventory,
    script_of,
)
from treeshift.parser.network.predictors.tags import MISSING, Classifier
from treeshift.parser.network.vocabulary import Inventory, Targets, Vocabulary
from treeshift.parser.scoring.columns import is_annotated_with, known_values
from treeshift.parser.sentence import Annotation, Sentence
from treeshift.parser.text.words import STRAIGHT_QUOTES, is_link, is_mention, plain, visible

_SAME_CONVENTIONS = 0.88  # the agreement at which one treebank's lemmas will do for another


def _forms(layout: Layout) -> list[str]:
    return [form for example in layout.examples for form in example.forms]


def _is_never_inflected(form: str) -> bool:
    return is_link(form) or is_mention(form)


@lru_cache(maxsize=1 << 15)
def _needs_care(form: str) -> bool:
    return _is_never_inflected(form) or plain(form) != form


class Lemmas(Classifier):
    """A predictor of lemmas. A word that only another task has seen gets that task's lemma, if the two mostly agree."""

    name = "lemmas"

    def __init__(self, width: int, shape: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__(width, shape, vocabulary)
        self.vocabulary = vocabulary
        self.lexicons = [ScriptLexicon(inventory) for inventory in self.inventories]

    @staticmethod
    def inventory(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Inventory:
        """Return the edit scripts of these sentences, and the forms that each was seen with."""
        if not is_annotated_with(sentences, "lemma"):
            return lemma_inventory([])
        pairs = (pair for sentence in sentences for pair in zip(sentence.forms, known_values(sentence, "lemma")))
        return lemma_inventory((form, lemma) for form, lemma in pairs if lemma and lemma != "_")

    @staticmethod
    def extended(old: Inventory, new: Inventory) -> Inventory:
        """Return both inventories as one, with the old scripts in their old places."""
        return extended_lemmas(old, new)

    def targets(self, sentence: Sentence, task: int) -> Targets:
        """Return the class of each word's script, or MISSING where there is nothing to learn."""

        def number(form: str, lemma: str | None) -> int:
            if lemma is None or task not in self.annotated_tasks:
                return MISSING
            find, lemma = self.numbers[task].get, plain(lemma)
            found = (not form.isalpha() and find(always(lemma))) or find(
                script_of(form, lemma, self.lexicons[task].turkic), 0
            )
            return found if self.lexicons[task].fitting(form)[found] else MISSING

        forms = self.vocabulary.forms_of(sentence)
        return {self.name: np.array(list(map(number, forms, known_values(sentence, "lemma"))))}

    def scores(self, tokens: Tensor, batch: Batch, task: int) -> Tensor:
        """Return [words, classes]. In training, scripts that do not fit a word are ruled out."""
        scores = super().scores(tokens, batch, task)
        if not batch.layout.has_targets:
            return scores
        return scores + batch.tensor(self.lexicons[task].biases(_forms(batch.layout), memory=False))

    @cached_property
    def _lenders(self) -> dict[int, list[int]]:
        def alike(task: int, other: int) -> bool:
            return task != other and self.lexicons[task].agreement(self.lexicons[other]) >= _SAME_CONVENTIONS

        return {task: [other for other in self.annotated_tasks if alike(task, other)] for task in self.annotated_tasks}

    def _lemmas(self, tokens: Tensor, batch: Batch, task: int, forms: list[str], chosen: list[int]) -> list[str]:
        scores = self.scores(tokens, batch, task).cpu().numpy()[chosen]
        own = [forms[word] for word in chosen]
        lemmas = self.lexicons[task].best_lemmas(own, scores)
        if self.vocabulary.reads_plainly:  # an older model gives the lemmas that it always gave
            self.lexicons[task].prefer_known(own, scores, lemmas)
        return lemmas

    def decode(self, tokens: Tensor, batch: Batch) -> list[Annotation]:
        """Return each sentence's lemmas, or nothing if no task has any.

        A word that the task has never seen gets its lemma from another task that has, and that annotates alike.
        """
        if not self.annotated_tasks:
            return [{}] * len(batch)
        task = self.annotating_task(batch.layout.task)
        forms = _forms(batch.layout)
        lemmas = np.array(self._lemmas(tokens, batch, task, forms, list(range(len(forms)))), object)
        if lenders := self._lenders[task]:
            unseen = [word for word, form in enumerate(forms) if not self.lexicons[task].knows(form)]
            for lender in reversed(lenders):  # so that the first lender has the last word
                if borrowed := [word for word in unseen if self.lexicons[lender].knows(forms[word])]:
                    lemmas[borrowed] = self._lemmas(tokens, batch, lender, forms, borrowed)
        written = [form for example in batch.layout.examples for form in example.written or example.forms]
        for word in compress(range(len(written)), map(ne, written, forms)):
            if plain(written[word]) != forms[word] and not any(map(str.isalnum, forms[word])):
                lemmas[word] = plain(written[word])  # a punctuation mark that was read as another
        for word in compress(range(len(written)), map(_needs_care, written)):
            lemmas[word] = self._as_written(written[word], lemmas[word], task)
        return [{self.column: each.tolist()} for each in batch.layout.by_sentence(lemmas)]

    def _as_written(self, form: str, lemma: str, task: int) -> str:
        """Return the lemma of a link or mention, which is its form unless the treebank uses a placeholder.

        Curly quotes may be kept.
        """
        if _is_never_inflected(form) and always(lemma) not in self.numbers[task]:
            return visible(form)
        if self.lexicons[task].keeps_quotes:
            for curly in filter(STRAIGHT_QUOTES.__contains__, form):
                lemma = lemma.replace(STRAIGHT_QUOTES[curly], curly)
        return lemma
