"""Where a job's parses go: into a stream, or into one file."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from treeshift.parser.corpus.batching import Span
from treeshift.parser.corpus.partial_outputs import Joiner, Parts
from treeshift.parser.corpus.shards import Shard
from treeshift.parser.corpus.sources import Source
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError
from treeshift.parser.formats.output import is_plain_file, open_output
from treeshift.parser.formats.writers import Writer
from treeshift.parser.system.files import shortened
from treeshift.parser.system.locks import locked
from treeshift.parser.system.overwriting import Outputs, Stamp, short_digest


class Output(Protocol):
    """A destination for a job's parses. It receives the output of each span of documents, in order."""

    def is_finished(self, source: Source) -> bool:
        """Return whether an earlier job has already written all of this input's output."""

    def opened(self, sources: Sequence[Source]) -> AbstractContextManager[None]:
        """Accept these inputs' parses through `add` inside the block, and finalise the output if it succeeds."""

    def needs(self, source: Source, span: Span) -> bool:
        """Return whether a span of documents has yet to be parsed. This is asked once for each span, in order."""

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Accept the output of a span of documents."""


class StreamOutput:
    """An output that is written as it comes: standard output, a pipe, or a file whose input cannot be reread."""

    def __init__(self, path: Path | None, writer: Writer, shard: Shard) -> None:
        self.path, self.writer = path, writer
        self._shard = f"{shard.number}/{shard.total}" if shard.total > 1 else ""

    def require_no_other_shard(self) -> None:
        """Raise if the output file holds another shard's parses, which this shard would overwrite."""
        if self.path and self._shard and self.path.is_file():
            real = self.path.resolve()
            old = Outputs(real.parent).stamp(real.name)
            if old and old.shard not in ("", self._shard):
                raise SettingsError(
                    f"{self.path} holds shard {old.shard}. Give each shard its own file, or all of them one folder."
                )

    def is_finished(self, source: Source) -> bool:
        """Return False, since a stream remembers nothing."""
        return False

    @contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[None]:
        """Open the stream, and write the format's header before the block and its footer after it."""
        inputs = [f"{source.digest} {self._shard}" for source in sources] if is_plain_file(self.path) else []
        with open_output(self.path, Stamp(inputs=inputs, shard=self._shard)) as file:
            self._joiner = Joiner(file)
            file.write(self.writer.head)
            yield
            file.write(self.writer.tail)

    def needs(self, source: Source, span: Span) -> bool:
        """Return True, since a stream remembers nothing."""
        return True

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Write a span's output at once, flushing it if it goes to standard output."""
        self._joiner.write(source, content)
        if self.path is None:
            self._joiner.file.flush()


class FileOutput:
    """An output file whose parts wait in a hidden folder until all are parsed, so that a stopped job resumes.

    settings: a text with everything but the input that decides the output.
    """

    def __init__(self, path: Path, writer: Writer, shard: Shard, settings: str) -> None:
        self._stream, self._settings = StreamOutput(path, writer, shard), settings
        self._folder = path.with_name(f".{shortened(path.name, 200)}.parts")
        self._pieces: list[tuple[Source, Span]] = []

    def _parts(self, source: Source) -> Parts:
        return Parts(self._folder / short_digest(self._settings, source.name, source.digest))

    def is_finished(self, source: Source) -> bool:
        """Return False, since an existing output file is always rewritten."""
        return False

    @contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[None]:
        """Collect the spans' outputs, and then write the file. They are deleted if the input proves to be malformed."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with locked(self._folder / "lock", timeout=0):
                self._stream.require_no_other_shard()
                yield
                with self._stream.opened(sources):
                    for source, span in self._pieces:
                        self._stream.add(source, span, self._parts(source).path(span).read_bytes())
        except TimeoutError:
            raise TreeshiftError(
                f"Another job is writing {self._stream.path}. Give each shard its own file, or all of them one folder."
            ) from None
        except (DataError, SettingsError):
            shutil.rmtree(self._folder)
            raise
        shutil.rmtree(self._folder)

    def needs(self, source: Source, span: Span) -> bool:
        """Record the span's position in the output, and return False if a stopped job has already parsed it."""
        self._pieces.append((source, span))
        return not self._parts(source).has(span)

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Save a span's output until the file is written."""
        self._parts(source).save(span, content)
