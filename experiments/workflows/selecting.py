"""The next sentences to annotate, without those that are annotated already."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from treeshift.experiments.data.overlap import mark_of
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.parser.choosing import Parsed, most_instructive
from treeshift.parser.description import Description
from treeshift.parser.errors import DataError
from treeshift.parser.model import Parser
from treeshift.parser.sentence import Sentence

log = logging.getLogger(__name__)

MARK = "# annotation = model-labelled, to be corrected"


def seen_by(model: Description) -> set[str]:
    """The marks of the sentences behind a run's model, or that of `adapt`, and behind the run that it started from."""
    parent = model.folder.absolute().parent
    runs = [run for run in map(RunDirectory, (parent, parent / "runs" / model.identity)) if run.seen.exists()][:1]
    if not runs:
        log.info("Note: this model's training sentences are not known. Name their files with --exclude.")
    starts = [run.path.with_name(start) for run in runs if (r := run.record()) and (start := r.settings.init)]
    paths = [run.seen for run in (*runs, *map(RunDirectory, starts)) if run.seen.exists()]
    return {mark for path in paths for mark in path.read_text("ascii", "replace").split()}


def select(parser: Parser, sentences: Iterable[Sentence], count: int, annotated: set[str]) -> list[Parsed]:
    """`annotated` has the marks of the sentences to pass over."""
    new = _distinct(filter(len, sentences), set(annotated))
    chosen = list(islice(most_instructive(parser.annotations(new, confidence=True), count), count))
    if not chosen:
        raise DataError("Every sentence of the input is annotated already.")
    if len(chosen) < count:
        log.info("Note: the input has only %d distinct new sentences.", len(chosen))
    return [(_marked(sentence), annotation) for sentence, annotation in chosen]


def _distinct(sentences: Iterable[Sentence], seen: set[str]) -> Iterator[Sentence]:
    for sentence in sentences:
        if (mark := mark_of(sentence)) not in seen:
            seen.add(mark)
            yield sentence


def _marked(sentence: Sentence) -> Sentence:
    """Out of its context, it starts no paragraph or document."""
    lines = [line for line in sentence.text.split("\n") if not line.startswith(("# newpar", "# newdoc", MARK))]
    lines.insert(next(place for place, line in enumerate(lines) if line[0] != "#"), MARK)
    return replace(sentence, text="\n".join(lines))
