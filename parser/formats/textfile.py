"""Bytes to numbered lines, however the file was saved."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import webencodings

from treeshift.parser.errors import DataError

Lines = Iterable[tuple[int, str]]

MAX_LINE = 100_000
STDIN = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_BLOCK = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff\x00]")


def display_name(path: str | Path) -> str:
    """Return what messages call a file."""
    return "standard input" if str(path) == STDIN else str(path)


def encoding_problem(line: str) -> str | None:
    """Describe the first byte of a line that is not text, with the remedy."""
    found = _UNDECODED.search(line)
    if found is None:
        return None
    if found.group() == "\x00":
        return (
            "there is a NUL character, which no text has. Remove it; or, if this is a UTF-16 file without a "
            "byte-order mark, convert it with `iconv -f utf-16le -t utf-8`"
        )
    return (
        f"byte 0x{ord(found.group()) & 0xFF:02x} is not UTF-8 text. Convert the file from the encoding that it was "
        "saved in. For a Western European one, that is `iconv -f windows-1252 -t utf-8`"
    )


def text_blocks(path: str | Path, on_read: Callable[[int], None] | None = None) -> Iterator[str]:
    """Stream UTF-8 or UTF-16, compressed or not, as it arrives, with plain line ends.

    Undecodable bytes come through as surrogates, so that `encoding_problem` can place them.
    `on_read` is told how many bytes of a regular file have been read.
    """
    from xopen import xopen  # slow to import

    name, ends, lines = display_name(path), io.IncrementalNewlineDecoder(None, translate=True), 0
    with ExitStack() as stack:
        try:
            named = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(Path(path).open("rb"))
            # Opened anew without its name, so that the content decides how it is read.
            nameless = stack.enter_context(open(named.fileno(), "rb", closefd=False))
            raw: Any = stack.enter_context(xopen(nameless, "rb", threads=0))
            for block in webencodings.iter_decode(iter(partial(raw.read1, _BLOCK), b""), "utf-8", "surrogateescape")[0]:
                if on_read:
                    on_read(os.lseek(named.fileno(), 0, os.SEEK_CUR))
                yield (text := ends.decode(block))
                lines += text.count("\n")
            yield ends.decode("", final=True)
        except FileNotFoundError:
            raise DataError(f"{name}: no such file.") from None
        except Exception as error:  # each decompressor has errors of its own
            if isinstance(error, OSError) and error.strerror:
                raise DataError(f"{name}: {error.strerror}.") from None
            raise DataError(f"{name}, after line {lines}: the file is damaged or cut short ({error}).") from None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """Yield a file's lines with their numbers, from 1."""
    return lines_of(text_blocks(path), display_name(path))


def lines_of(
    blocks: Iterable[str], name: str, *, longest: int = MAX_LINE, trimmed: bool = True
) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of a text, without their ends or byte-order marks, and `trimmed` of trailing blanks."""
    count, rest, blanks = 0, "", " \t" if trimmed else ""
    for block in blocks:
        *lines, rest = (rest + block).split("\n")
        for line in [*lines, rest] if len(rest) > longest else lines:
            count += 1
            if len(line) > longest:
                raise DataError(f"{name}, line {count}: longer than the limit of {longest:,} characters.")
            yield count, line.lstrip("\ufeff").rstrip(blanks)
    if rest:
        yield count + 1, rest.lstrip("\ufeff").rstrip(blanks)
