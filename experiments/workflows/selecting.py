"""The next sentences to annotate, without those that are annotated already."""

import itertools
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from treeshift.experiments.data.duplicates import DuplicateIndex, Fingerprint, digests_of, fingerprints_of, spanned_by
from treeshift.experiments.data.seen import MODEL_LABELLED, SCORED, seen_by
from treeshift.parser.errors import DataError
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.choosing import most_instructive
from treeshift.parser.inference.stream import Parsed, ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description

log = logging.getLogger(__name__)

_CHUNK, _CARRIED = 10_000, 100  # sentences


def annotated_for(model: Description, excluded: Sequence[Sentence]) -> tuple[set[str], set[Fingerprint]]:
    """Return the sentences that `select` must skip.

    They are digests of annotated ones, and fingerprints of scored or `excluded` ones.
    """
    seen = seen_by(model)
    if not seen.complete:
        log.info("Note: not all of this model's training sentences are known. Name their files with --exclude.")
    annotated = (fingerprints for use, fingerprints in seen.fingerprints.items() if use.kind != MODEL_LABELLED)
    digests = {fingerprint.whole for fingerprints in annotated for fingerprint in fingerprints}
    scored = {each for use, fingerprints in seen.fingerprints.items() if use.kind == SCORED for each in fingerprints}
    return digests.union(*map(digests_of, excluded)), scored.union(*fingerprints_of(excluded))


def select(
    parser: Parser, sentences: Iterable[Sentence], count: int, annotated: set[str], scored: Collection[Fingerprint]
) -> list[Parsed]:
    """Return the parses of the sentences most worth annotating. `annotated_for` gives the sentences to pass over."""
    # Sentences are numbered first, so that an id leads back to its place in the input.
    numbered = (completed(sentence, str(number)) for number, sentence in enumerate(sentences, 1) if len(sentence))
    new = _distinct(_without_overlaps(numbered, scored), set(annotated))
    chosen = list(
        itertools.islice(most_instructive(parser.annotations(new, ParseOptions(confidence=True)), count), count)
    )
    if not chosen:
        raise DataError("Every sentence of the input is annotated already.")
    if len(chosen) < count:
        log.info("Note: the input has only %d distinct new sentences.", len(chosen))
    return [Parsed(_out_of_context(sentence), annotation) for sentence, annotation in chosen]


def _without_overlaps(sentences: Iterator[Sentence], scored: Collection[Fingerprint]) -> Iterator[Sentence]:
    """Skip near-duplicates and fragments of scored sentences. The chunks overlap, so that no post is cut in two."""
    chunk = list(itertools.islice(sentences, _CHUNK))
    leaking: set[int] = set()
    while chunk:
        leaking |= spanned_by(chunk, scored) | DuplicateIndex(chunk).duplicates_of([tuple(scored)])[0]
        following = list(itertools.islice(sentences, _CHUNK))
        settled = len(chunk) - _CARRIED if following else len(chunk)
        yield from (sentence for place, sentence in enumerate(chunk[:settled]) if place not in leaking)
        chunk, leaking = chunk[settled:] + following, {place - settled for place in leaking if place >= settled}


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
