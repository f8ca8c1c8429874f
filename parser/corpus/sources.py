"""The files that a job reads, and the names that their outputs get."""

import os
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.textfile import COMPRESSIONS, STDIN
from treeshift.parser.system.files import file_checksum
from treeshift.parser.system.overwriting import Outputs

_NOT_DATA = ("__MACOSX", "Thumbs.db", "desktop.ini")  # what operating systems leave in folders
_COMPRESSED_BY = 3  # about so many times, for text


@dataclass(eq=False)
class Source:
    """A source is one input. Its `name` is its path within the folder that was given, or else its file's name."""

    path: str
    name: str
    bytes: int | None  # None for a pipe

    @property
    def size(self) -> int:
        """Return the input's approximate number of characters."""
        is_compressed = PurePath(self.path).suffix.lower() in COMPRESSIONS
        return max(1, self.bytes or 0) * (_COMPRESSED_BY if is_compressed else 1)

    @cached_property
    def digest(self) -> str:
        """Return a checksum of the file's content. For a pipe, it is a unique value."""
        return uuid.uuid4().hex if self.bytes is None else file_checksum(Path(self.path))


def find_sources(inputs: Sequence[str], output: Path | None) -> list[Source]:
    """Return each file of these inputs once. A folder gives all but its hidden files, and none under `output`."""
    sources: dict[str, Source] = {}
    for given in inputs:
        path = Path(given)
        if given == STDIN:
            found = [Source(given, "stdin", None)]
        elif path.is_dir():
            if output and output.is_dir() and output.samefile(path):
                raise SettingsError(f"{output} is also an input, so a repeat would parse the parses. Choose another.")
            found = [_in_folder(file, path) for file in _without_parses(list(_files_under(path, output)), path)]
            if not found:
                raise DataError(f"{given}: the folder holds no files.")
        else:
            found = [_source(path, path.name)]
        for source in found:
            sources.setdefault(os.path.abspath(source.path), source)  # noqa: PTH100  (links keep their names)
    if len({source.name for source in sources.values()}) < len(sources):
        shared = os.path.commonpath(list(sources))
        for place, source in sources.items():
            source.name = Path(place).relative_to(shared).as_posix()
    return list(sources.values())


def _source(path: Path, name: str) -> Source:
    if not path.exists():
        raise DataError(f"{path}: no such file.")
    return Source(str(path), name, path.stat().st_size if path.is_file() else None)


def _in_folder(path: Path, folder: Path) -> Source:
    """Return a folder's files. A broken link is included, so that reading reports it without stopping the others."""
    return Source(str(path), path.relative_to(folder).as_posix(), path.stat().st_size if path.exists() else 0)


def _files_under(folder: Path, output: Path | None) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise DataError(f"{error.filename}: {error.strerror}.")

    seen = {output.resolve()} if output else set()
    for place, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        if (real := Path(place).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_data, folders))
        paths = (Path(place, name) for name in sorted(filter(_is_data, files)))
        yield from (path for path in paths if path.is_file() or not path.exists())


def _without_parses(files: list[Path], folder: Path) -> list[Path]:
    """Skip the output files of earlier jobs, unless the folder holds nothing else."""
    roots = {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}
    written = [outputs for outputs in map(Outputs, roots) if outputs.state.is_dir()]

    def is_parse(file: Path) -> bool:
        around = (outputs for outputs in written if file.is_relative_to(outputs.folder))
        return any(each.has_written(file.relative_to(each.folder).as_posix(), "parse") for each in around)

    return [file for file in files if not is_parse(file)] or files


def _is_data(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_DATA


def output_names(sources: Sequence[Source], suffix: str) -> dict[Source, str]:
    """Return each input's name with its suffix replaced.

    Inputs whose new names would clash keep their old suffix too.
    """
    stems = {source: stem_of(source.name) for source in sources}
    while True:
        times = Counter(stem.casefold() for stem in stems.values())
        alike = [source for source, stem in stems.items() if times[stem.casefold()] > 1 and stem != source.name]
        if not alike:
            return {source: stem + suffix for source, stem in stems.items()}
        stems |= {source: source.name for source in alike}


def stem_of(name: str) -> str:
    """Return a file's name without its suffix, or without the two of a compressed file."""
    path = PurePath(name)
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return (path.with_suffix("") if path.suffix[1:2].isalpha() else path).as_posix()
