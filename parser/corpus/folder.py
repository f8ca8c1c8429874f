"""A folder with one output for each input, which any number of jobs may fill at once.

Its hidden folder has a stamp for each finished output, and the pieces of those that are not finished.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from treeshift.parser.corpus.batching import Span
from treeshift.parser.corpus.partial_outputs import Joiner, Parts
from treeshift.parser.corpus.sources import Source, output_names, stem_of
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import compressing
from treeshift.parser.formats.writers import Writer
from treeshift.parser.system.overwriting import Outputs, Stamp, short_digest


def _place_of(source: Source) -> bytes:
    return os.fsencode(os.path.realpath(source.path))


class FolderOutput:
    """An output folder, with a file for each source under the source's name and a `suffix`.

    settings: a text with everything but the input that decides an output.
    """

    def __init__(self, folder: Path, sources: Sequence[Source], suffix: str, writer: Writer, settings: str) -> None:
        self.folder, self.writer, self._settings = folder, writer, settings
        self._suffix = suffix
        self._outputs = Outputs(folder)
        self._names = output_names(sources, suffix)
        self._in_pieces: set[Source] = set()
        self._written: list[Source] = []
        self.edited: list[Path] = []  # finished outputs that someone has changed since
        self.waiting: list[Source] = []  # this job's share of them is done, and other shards have the rest
        if folder.exists() and not folder.is_dir():
            raise SettingsError(f"{folder} is a file, so it cannot be the folder for the outputs.")
        self._require_inputs_safe(sources)

    def _require_inputs_safe(self, sources: Sequence[Source]) -> None:
        inputs = {os.path.realpath(source.path) for source in sources}
        for source in sources:
            if os.path.realpath(self.path(source)) in inputs:
                raise SettingsError(f"{self.path(source)} is also an input, and would be lost. Choose another folder.")

    def path(self, source: Source) -> Path:
        """Return where a source's output goes."""
        return self.folder / self._names[source]

    def _key(self, source: Source) -> str:
        return short_digest(self._names[source])

    def _made_from(self, source: Source) -> str:
        return short_digest(self._settings, source.digest)

    def _parts(self, source: Source) -> Parts:
        return Parts(self._outputs.state / f"{self._key(source)}.parts" / self._made_from(source))

    def _stamp_for(self, source: Source) -> Stamp:
        return Stamp(inputs=[source.digest], made_from=self._made_from(source), source=_place_of(source))

    def is_finished(self, source: Source) -> bool:
        """Return whether the output was made from this input, by this model and with these options."""
        stamp, path = self._outputs.stamp(self._names[source]), self.path(source)
        if stamp is None or not Path(source.path).exists():
            return False
        if stamp.made_from != self._made_from(source) or not path.is_file():
            return False
        size = path.stat().st_size
        if size and size != stamp.size:
            self.edited.append(path)
        if size or not stamp.size:
            self._drop_parts(source)  # a job may have been killed before it did
            return True
        return False

    @contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[None]:
        """Accept parses inside the block. At its end, join the partial outputs of files that are now complete."""
        self._outputs.prepare()
        yield
        self.waiting = [source for source in sources if source in self._in_pieces and not self._join(source)]
        for source in self._written:
            self._drop_other_name(source)

    def needs(self, source: Source, span: Span) -> bool:
        """Return whether no earlier job has saved this span's output."""
        if span == Span(0, None):
            return True
        self._in_pieces.add(source)
        return not self._parts(source).has(span)

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Write a file's output if this span completes it, and otherwise save the span's output for later."""
        if span == Span(0, None):
            with self._outputs.lock(self._names[source]):
                self._write(source, [content])
            return
        self._parts(source).save(span, content)
        if span.stop is None and self._join(source):
            self._in_pieces.discard(source)

    def _join(self, source: Source) -> bool:
        """Join a file's partial outputs if all are there, and return whether its output is finished."""
        with self._outputs.lock(self._names[source]):
            if self.is_finished(source):
                return True
            if (pieces := self._parts(source).whole()) is None:
                return False
            self._write(source, map(Path.read_bytes, pieces))
            return True

    def _write(self, source: Source, pieces: Iterable[bytes]) -> None:
        writing = self._outputs.writing(self._names[source], self._stamp_for(source), is_locked=True)
        with writing as raw, compressing(raw, self.path(source)) as file:
            joiner = Joiner(file)
            file.write(self.writer.head)
            for piece in pieces:
                joiner.write(source, piece)
            file.write(self.writer.tail)
        self._drop_parts(source)
        self._written.append(source)

    def _drop_other_name(self, source: Source) -> None:
        """Remove an input's earlier output, if a file with the same stem has since changed the output's name."""
        for name in {stem_of(source.name) + self._suffix, source.name + self._suffix} - {self._names[source]}:
            if (stamp := self._outputs.stamp(name)) and stamp.source == _place_of(source):
                self._outputs.remove(name, self._stamp_for(source))

    def _drop_parts(self, source: Source) -> None:
        shutil.rmtree(self._parts(source).folder.parent, ignore_errors=True)
