"""Bytes to numbered lines, however the file was saved."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from treeshift.parser.errors import DataError

MAX_LINE = 100_000
STDIN = "-"
_UNDECODED = re.compile("[\udc80-\udcff\x00]")


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def encoding_problem(line: str) -> str | None:
    found = _UNDECODED.search(line)
    if found is None:
        return None
    return (
        f"byte 0x{ord(found.group()) & 0xFF:02x} is not UTF-8 text. Save the file as UTF-8, "
        "for example with `iconv -f latin1 -t utf-8`"
    )


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """Stream UTF-8 or UTF-16, gzipped or not, without line ends, trailing blanks or byte-order marks.

    Undecodable bytes come through as surrogates, so that `encoding_problem` can place them.
    """
    name, number = display_name(path), 0
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(Path(path).open("rb"))
            if raw.peek(2).startswith(b"\x1f\x8b"):
                raw = stack.enter_context(gzip.open(raw))
            wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = io.TextIOWrapper(raw, encoding="utf-16" if wide else "utf-8", errors="surrogateescape")
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise DataError(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
                yield number, line.lstrip("\ufeff").rstrip(" \t\n")
    except FileNotFoundError:
        raise DataError(f"{name}: no such file.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise DataError(f"{name}, after line {number}: the file is damaged or cut short ({error}).") from None
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}.") from None
