"""Opening the file that a user names for a command's output."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.textfile import COMPRESSIONS, STDIN
from treeshift.parser.system.overwriting import Outputs, Stamp

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_KNOWN_FORMATS = re.compile(
    r"[ct]sv|json|jsonl|ndjson|html?|xml|ya?ml|xlsx?|ods|docx?|odt|rtf|pdf|png|jpe?g|svg|tex|md|parquet|feather|arrow"
    r"|orc|avro|pkl|pickle|np[yz]|h5|hdf5|sqlite|db|rds|rdata|sav|dta|spacy|zip|tar|7z"
)
_STREAMS = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


@contextmanager
def open_output(path: Path | None, stamp: Stamp) -> Iterator[IO[bytes]]:
    """Open a file that is written whole or not at all, and compressed if its name says so.

    Without a path, or with `-`, this is standard output. Pipes and devices are written to as they are.
    """
    if path is None or str(path) == STDIN:
        yield sys.stdout.buffer
        return
    with ExitStack() as stack:
        output: IO[bytes]
        if (descriptor := _descriptor(path)) is not None:  # the shell may have opened it for appending
            output = stack.enter_context(open(descriptor, "wb", closefd=False))
        elif path.exists() and not path.is_file():
            output = stack.enter_context(path.open("wb"))
        else:
            real = path.resolve() if path.is_symlink() else path
            output = stack.enter_context(Outputs(real.parent).writing(real.name, stamp))
        yield stack.enter_context(compressing(output, path))


def compressing(file: IO[bytes], name: Path) -> AbstractContextManager[IO[bytes]]:
    """Return the file, wrapped in a compressor if `name` has a compression suffix such as .gz."""
    if name.suffix.lower() not in COMPRESSIONS:
        return nullcontext(file)
    from xopen import xopen  # slow to import

    compressed: IO[bytes] = xopen(file, "wb", format=name.suffix.lower()[1:], threads=0)
    return compressed


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case, without its dot or that of a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()[1:]


def require_suffix(path: Path | None, written: Collection[str]) -> None:
    """Raise if an output's name promises a well-known format that is not among those `written`."""
    if path and _KNOWN_FORMATS.fullmatch(suffix := format_suffix(path)) and suffix not in written:
        endings = " or ".join(f".{each}" for each in written)
        raise SettingsError(f"{path}: this command cannot write .{suffix} files. End the name in {endings}.")


def is_plain_file(path: Path | None) -> bool:
    """Return whether an output is, or will be, a regular file."""
    if path is None or str(path) == STDIN or _descriptor(path) is not None:
        return False
    return path.is_file() or not path.exists()


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that a name such as /dev/stdout stands for, also through a link."""
    name = str(path.absolute())
    if found := _DESCRIPTOR.fullmatch(_STREAMS.get(name, name)):
        return int(found[1])
    if path.is_symlink() and path.exists():
        return _descriptor(Path(os.path.normpath(path.parent / path.readlink())))
    return None


def require_other_than(output: Path | None, inputs: Iterable[str | Path]) -> None:
    """Raise if writing `output` would replace one of the files that the command reads."""
    if output is None or not output.is_file():
        return
    for name in inputs:
        source = Path("/dev/stdin" if str(name) == STDIN else name)
        if source.is_file() and source.samefile(output):
            raise SettingsError(f"{output} is also an input of this command, and would be lost. Choose another name.")
