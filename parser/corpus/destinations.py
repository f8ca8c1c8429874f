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
    """An output takes the parses of a job, in order."""

    def is_finished(self, source: Source) -> bool:
        """Return whether an earlier job has done all of this file."""

    def opened(self, sources: Sequence[Source]) -> AbstractContextManager[None]:
        """Take the pieces of these files inside the block, and complete the output if the block succeeds."""

    def needs(self, source: Source, span: Span) -> bool:
        """Return whether a piece has yet to be parsed. This is asked once of each piece, in order."""

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Take a piece that was needed."""


class StreamOutput:
    """An output that is written as it comes: standard output, a pipe, or a file whose input cannot be reread."""

    def __init__(self, path: Path | None, writer: Writer, shard: Shard) -> None:
        self.path, self.writer = path, writer
        self._shard = f"{shard.number}/{shard.total}" if shard.total > 1 else ""

    def require_no_other_shard(self) -> None:
        """Raise if the file holds other parses that this shard alone would replace."""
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
        """Open the stream, and write what its format has around the pieces."""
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
        """Write a piece at once, for whoever is waiting."""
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
        """Return False, since a file that is there is written anew."""
        return False

    @contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[None]:
        """Collect the pieces, and then write the file. They are dropped if the input proves to be broken."""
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
        """Note the piece's place in the file, and return whether a stopped job has not left it."""
        self._pieces.append((source, span))
        return not self._parts(source).has(span)

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Keep a piece."""
        self._parts(source).save(span, content)
