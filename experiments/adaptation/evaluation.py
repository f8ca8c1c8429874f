"""Scoring models on trees that they have never trained on."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from treeshift.analysis.stats.bootstrap import Difference, score_interval
from treeshift.analysis.stats.comparison import are_enough, compare_outputs
from treeshift.experiments.data.held_out import checksum_of
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.display import counted
from treeshift.parser.errors import DataError
from treeshift.parser.inference.stream import DEFAULTS, Parsed
from treeshift.parser.model import Parser
from treeshift.parser.scoring.alignment import align
from treeshift.parser.sentence import COLUMNS, Sentence, document_numbers
from treeshift.parser.tokeniser.learning import as_typed

log = logging.getLogger(__name__)

_OF_TOKENISING = ("tokens", "sentences", "words")


def _as_sentence(parsed: Parsed) -> Sentence:
    sentence, annotation = parsed
    text = sentence.with_columns(annotation).removesuffix("\n\n")
    upos = tuple(tag or "_" for tag in annotation.get("upos", sentence.upos))
    return replace(sentence, text=text, upos=upos, heads=tuple(annotation["head"]), labels=tuple(annotation["deprel"]))


def parses_of(parser: Parser, golds: Sequence[Sentence]) -> list[Sentence]:
    """Parse the gold words. The parser sees no other column, but for the tags of a model that reads them."""
    hidden = [column for column in COLUMNS[2:-1] if column != parser.tag_column]
    bare = []
    for gold in golds:
        blank = ("_",) * len(gold)
        text = gold.with_columns(dict.fromkeys(hidden, blank)).removesuffix("\n\n")
        tags: dict[str, Any] = {column: blank for column in ("upos", "xpos") if column in hidden}
        bare.append(replace(gold, text=text, heads=(), labels=(), **tags))
    return list(map(_as_sentence, parser.annotations(bare)))


class TestSet:
    """The test set of an adapted folder, without the sentences that `model` has trained on."""

    def __init__(self, sentences: Sequence[Sentence], model: Path) -> None:
        self.golds = unseen_by(model, sentences)
        if not self.golds:
            raise DataError("The model that this one starts from has trained on every sentence of the test set.")
        if left_out := len(sentences) - len(self.golds):
            log.info(
                "Note: the source's model has trained on %s, so those are not scored.", counted(left_out, "test tree")
            )
        self.checksum = checksum_of(self.golds)
        documents = document_numbers(self.golds)
        self._documents = np.array(documents) if are_enough(documents) else None

    def is_new_to(self, model: Path) -> bool:
        """Return whether a model has trained on none of the test sentences."""
        return len(unseen_by(model, self.golds)) == len(self.golds)

    def scores(self, parser: Parser, parses: Sequence[Sentence]) -> dict[str, Any]:
        """Return the scores of a parser's `parses` of the gold words, and those from text if it has a tokeniser."""
        alignment = align(self.golds, parses)
        words, right = np.array(list(map(len, self.golds))), np.array(alignment.right("las"))
        scores: dict[str, Any] = {name: f1 for name, f1 in alignment.measures().items() if name not in _OF_TOKENISING}
        scores |= {"interval": list(score_interval(words, right, self._documents)[1:]), "trees": len(self.golds)}
        return scores | {"checksum": self.checksum, **self.from_text(parser)}

    def from_text(self, parser: Parser) -> dict[str, dict[str, float] | None]:
        """Return the scores from one running text, as `raw`, and from a sentence a line, as `lines`."""
        if parser.tokeniser is None:
            return {"raw": None, "lines": None}
        texts = ["".join(token.text for token in tokens) for tokens in as_typed(self.golds)]
        scores: dict[str, dict[str, float] | None] = {}
        for form, text in (("raw", "".join(texts)), ("lines", "\n".join(texts))):
            (parsed,) = parser.parse_texts([text], form, DEFAULTS)
            scores[form] = align(self.golds, list(map(_as_sentence, parsed))).measures()
        return scores

    def change(self, before: Sequence[Sentence], after: Sequence[Sentence]) -> Difference:
        """Return the gain in LAS from one parse of the gold words to another."""
        unit = "sentence" if self._documents is None else "document"
        return compare_outputs(self.golds, [before, after], "las", unit=unit)
