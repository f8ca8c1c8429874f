"""One job of parsing, from its sources to its output."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple, Protocol

from treeshift.parser.corpus.batching import Batcher, Portion, Span, groups
from treeshift.parser.corpus.destinations import Output
from treeshift.parser.corpus.id_survey import IdSurvey
from treeshift.parser.corpus.partial_outputs import NUMBER_MARK
from treeshift.parser.corpus.shards import Shard, Share
from treeshift.parser.corpus.sources import Source
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.documents import Document, in_named_file, with_unique_ids
from treeshift.parser.formats.pauses import with_pauses
from treeshift.parser.formats.problems import EMPTY, Problem
from treeshift.parser.formats.textfile import display_name
from treeshift.parser.formats.writers import Writer
from treeshift.parser.inference.inputs import Reader
from treeshift.parser.inference.parallel import in_order
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser

log = logging.getLogger(__name__)


class ProgressListener(Protocol):
    """A receiver of a parsing job's progress, in the units of `Source.size`."""

    def expect(self, size: float) -> None:
        """Add to the expected work, or subtract work that proves to be done already."""

    def advance(self, size: float, words: int) -> None:
        """Note work that has just been done."""


@dataclass
class ParseTotals:
    """The files and words that a parsing job has processed, and its failures."""

    sources: int = 0  # that it had a share of
    finished_before: int = 0
    words: int = 0
    failures: dict[Source, DataError] = field(default_factory=dict)


class _Task(NamedTuple):
    """One file's documents in a batch, as they are sent to a worker."""

    name: str
    documents: list[Document]
    wanted: list[int]  # the places of those whose output is needed


class _Piece(NamedTuple):
    content: bytes
    words: int


@dataclass
class ParseJob:
    """The parsing of one shard of some input files, by `workers` processes.

    apart: each source has an output of its own. A broken one then does not stop the others.
    live: someone is waiting for the answers.
    skip_bad: broken documents are named and left out.
    """

    parser: Parser
    sources: Sequence[Source]
    reader: Reader
    options: ParseOptions
    writer: Writer
    output: Output
    progress: ProgressListener
    shard: Shard = field(default_factory=Shard)
    workers: int = 1
    apart: bool = False
    live: bool = False
    skip_bad: bool = False
    tally: ParseTotals = field(default_factory=ParseTotals)
    _named: set[Problem] = field(default_factory=set, init=False)  # the problems that have been logged
    _shares_left: dict[Source, Share] = field(default_factory=dict, init=False)
    _repeated: dict[Source, set[int]] = field(default_factory=dict, init=False)  # hashes of ids, for surveyed files
    _ids_name_files: bool = field(default=False, init=False)

    def run(self) -> ParseTotals:
        """Parse what is not finished."""
        # The large files go first, so that small ones even out the shards and the workers.
        sources = sorted(self.sources, key=lambda each: (-each.size, each.name)) if self.apart else self.sources
        shares = self._shares(sources)
        totals = self._survey(shares)
        self._shares_left = {source: share for source, share in shares.items() if source not in self.tally.failures}
        self.progress.expect(sum(float(s.size * (stop - start)) for s, (start, stop) in self._shares_left.items()))
        batcher = Batcher(self._documents, self.parser.batch_size, self._shares_left, totals)
        batches = (
            batch
            for group in groups(sources, self.parser.batch_size)
            if any(source in self._shares_left for source in group)
            for batch in batcher.batches(group)
        )
        with self.output.opened(list(self._shares_left)):
            self._parse(batches)
        if self._named:
            left_out = {(problem.file, problem.block or -problem.line) for problem in self._named}
            log.warning("In all, --skip-bad has left out %s of the records, lines or sentences.", f"{len(left_out):,}")
        return self.tally

    def _shares(self, sources: Sequence[Source]) -> dict[Source, Share]:
        """Return this shard's share of each file that is not finished."""
        if any(source.bytes is None for source in sources) and (self.apart or self.shard.total > 1):
            raise SettingsError("A folder as output and --shard both need files to read, not a pipe.")
        shares = self.shard.shares(sources, whole_files=self.apart)
        left = {source: share for source, share in shares.items() if not self.output.is_finished(source)}
        self.tally.sources, self.tally.finished_before = len(shares), len(shares) - len(left)
        return left

    def _survey(self, shares: dict[Source, Share]) -> dict[Source, int]:
        """Scan the files whose ids must be checked for repeats, and measure those that shards divide.

        Ids must be unique in an output, so files that share one are all read, also those of other shards.
        """
        totals, survey = {}, IdSurvey()
        share_output = not self.apart and len(self.sources) > 1
        for source in self.sources if share_output else shares:
            is_divided = source in shares and not shares[source].is_whole
            has_ids = self.reader.has_records(source.path) or (
                share_output and source.bytes is not None and self.reader.has_conllu(source.path)
            )
            if source.bytes is not None and (is_divided or has_ids):
                try:
                    totals[source] = survey.measure(self._read(source, None), source.path)
                except DataError as error:
                    self._fail(source, error)
        repeated, are_shared = survey.repeated_ids()
        self._repeated = dict.fromkeys(totals, repeated)
        self._ids_name_files = share_output and (are_shared or any(each.bytes is None for each in self.sources))
        return totals

    def _fail(self, source: Source, error: DataError) -> None:
        if not self.apart:
            raise error
        log.error("%s", error)
        self.tally.failures[source] = error

    def _skip(self, problem: Problem) -> None:
        if problem not in self._named:
            self._named.add(problem)
            log.warning("Left out: %s", problem)

    def _documents(self, source: Source, on_read: Callable[[int], None] | None) -> Iterable[Document | None]:
        name = source.name.encode(errors="replace").decode()
        prefix = f"{name}-" if self._ids_name_files else ""
        documents = _of_source(with_unique_ids(self._read(source, on_read), self._repeated.get(source), prefix), name)
        return with_pauses(documents) if self.live else documents

    def _read(self, source: Source, on_read: Callable[[int], None] | None) -> Iterable[Document]:
        reader = replace(self.reader, skip=self._skip) if self.skip_bad else self.reader
        documents = reader.file(source.path, live=self.live, on_read=None if source.bytes is None else on_read)
        if not self.apart and len(self.sources) > 1:
            documents = in_named_file(documents, source.name, has_own_ids=reader.records.id_field is not None)
        elif not self.apart and not self.skip_bad:
            documents = _not_empty(documents, source)
        return documents

    def _parse(self, batches: Iterable[list[Portion]]) -> None:
        sent: deque[list[tuple[Portion, Span | None]]] = deque()

        def tasks() -> Iterator[list[_Task]]:
            for batch in batches:
                needed = [(portion, self._needed_span(portion)) for portion in batch]
                if any(span for _, span in needed):
                    sent.append(needed)
                    yield [_Task(p.source.path, p.documents, p.own if span else []) for p, span in needed]

        for pieces in in_order(self._work, tasks(), self.workers):
            for (portion, span), piece in zip(sent.popleft(), pieces):
                if span and portion.source not in self.tally.failures:
                    self.output.add(portion.source, span, piece.content)
                    self.tally.words += piece.words
                    self.progress.advance(portion.size, piece.words)

    def _needed_span(self, portion: Portion) -> Span | None:
        share = self._shares_left.get(portion.source)
        if share and portion.error:
            self._fail(portion.source, portion.error)
        span = None if portion.error else portion.span(share)
        if span and self.output.needs(portion.source, span):
            return span
        self.progress.expect(-portion.size)
        return None

    def _work(self, tasks: list[_Task]) -> list[_Piece]:
        """Parse one batch, and return the output of each of its portions. Workers do this."""
        documents = [document for task in tasks for document in task.documents]
        try:
            parsed = iter(self.parser.parse_documents(documents, self.options, mark=NUMBER_MARK))
        except DataError as error:
            if len(self.sources) == 1:
                raise
            for task in tasks if len(tasks) > 1 else ():
                self._work([task])  # this raises for the file that is at fault
            raise DataError(f"{display_name(tasks[0].name)}: {error}") from None
        pieces = []
        for task in tasks:
            own = list(zip(task.documents, islice(parsed, len(task.documents))))
            wanted = [own[place] for place in task.wanted]
            words = sum(len(sentence) for _, sentences in wanted for sentence, _ in sentences)
            pieces.append(_Piece(self.writer.body(wanted), words))
        return pieces


def _of_source(documents: Iterable[Document], name: str) -> Iterator[Document]:
    for document in documents:
        document.source = name
        yield document


def _not_empty(documents: Iterable[Document], source: Source) -> Iterator[Document]:
    is_empty = True
    for document in documents:
        is_empty = is_empty and document.kind == "line" and not document.text.strip()
        yield document
    if is_empty:
        raise DataError(f"{display_name(source.path)}, {EMPTY}")
