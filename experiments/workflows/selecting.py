"""The next sentences to annotate, without those that are annotated already."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from treeshift.experiments.data.copies import digests_of
from treeshift.experiments.data.seen import MODEL_LABELLED, seen_by
from treeshift.parser.errors import DataError
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.choosing import most_instructive
from treeshift.parser.inference.stream import Parsed, ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description

log = logging.getLogger(__name__)


def annotated_for(model: Description) -> set[str]:
    """Return the digests of the annotated sentences behind a model."""
    seen = seen_by(model)
    if not seen.complete:
        log.info("Note: not all of this model's training sentences are known. Name their files with --exclude.")
    annotated = (fingerprints for use, fingerprints in seen.fingerprints.items() if use.kind != MODEL_LABELLED)
    return {fingerprint.whole for fingerprints in annotated for fingerprint in fingerprints}


def select(parser: Parser, sentences: Iterable[Sentence], count: int, annotated: set[str]) -> list[Parsed]:
    """Return the parses of the sentences most worth annotating. `annotated` has the digests of those to pass over."""
    # Sentences are numbered first, so that an id leads back to its place in the input.
    numbered = (completed(sentence, str(number)) for number, sentence in enumerate(sentences, 1) if len(sentence))
    new = _distinct(numbered, set(annotated))
    chosen = list(
        itertools.islice(most_instructive(parser.annotations(new, ParseOptions(confidence=True)), count), count)
    )
    if not chosen:
        raise DataError("Every sentence of the input is annotated already.")
    if len(chosen) < count:
        log.info("Note: the input has only %d distinct new sentences.", len(chosen))
    return [Parsed(_out_of_context(sentence), annotation) for sentence, annotation in chosen]


def _distinct(sentences: Iterable[Sentence], seen: set[str]) -> Iterator[Sentence]:
    for sentence in sentences:
        digests = digests_of(sentence)
        if seen.isdisjoint(digests):
            seen |= digests
            yield sentence


def _out_of_context(sentence: Sentence) -> Sentence:
    """Return the sentence without the comments that start a paragraph or a document."""
    lines = [line for line in sentence.text.split("\n") if not line.startswith(("# newpar", "# newdoc"))]
    return replace(sentence, text="\n".join(lines))
