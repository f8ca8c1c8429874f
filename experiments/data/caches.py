"""Where treeshift keeps what it can make again, and the cache of large files that it has read."""

import marshal
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import fields
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import platformdirs

from treeshift.experiments.data.digests import digest
from treeshift.parser import reading, sentence
from treeshift.parser.formats import conllu, guessing, textfile, trees
from treeshift.parser.formats.problems import Problem
from treeshift.parser.sentence import Sentence
from treeshift.parser.system.files import file_checksum, replacing
from treeshift.parser.system.garbage_collection import collector_paused
from treeshift.parser.system.locks import locked

T = TypeVar("T")
_WORTH_CACHING = 1_000_000  # bytes
_as_tuple = attrgetter(*(field.name for field in fields(Sentence)))


def cache_root() -> Path:
    """Return the folder of all the caches."""
    return Path(os.environ.get("TREESHIFT_CACHE") or platformdirs.user_cache_dir("treeshift"))


def data_root(data_dir: str | None) -> Path:
    """Return the folder where treebanks are looked for and downloaded to."""
    return Path(data_dir or os.environ.get("TREESHIFT_DATA") or cache_root() / "ud").expanduser()


def made_once(kind: str, key: str, make: Callable[[], bytes], load: Callable[[bytes], T]) -> T:
    """Load a cache entry, and make it first if it is missing. Of several processes that ask, only one makes it.

    `load` must raise zlib.error for damaged bytes, which are then made again.
    """
    entry = cache_root() / kind / key
    with ExitStack() as stack:
        with suppress(OSError):  # a cache that cannot be written is no error
            entry.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(entry.with_suffix(".lock")))
        with suppress(OSError, zlib.error):
            return load(entry.read_bytes())
        content = make()
        with suppress(OSError), replacing(entry) as scratch:
            scratch.write_bytes(content)
        return load(content)


@cache
def _reader_version() -> str:
    """Return a digest of the code that reads CoNLL-U, so that a changed reader does not use old entries."""
    modules = (reading, sentence, textfile, conllu, guessing, trees)
    return digest([sys.version, *(file_checksum(Path(str(module.__file__))) for module in modules)])


@collector_paused(all_kept=True)
def read_cached(path: Path) -> tuple[list[Sentence], list[Problem]]:
    """Read a file as `read_leniently` does, from a cache if it is large, well-formed and has been read before."""
    if not path.is_file() or path.stat().st_size < _WORTH_CACHING or not os.access(path, os.R_OK):
        return reading.read_leniently(path)
    entry = cache_root() / "sentences" / digest([_reader_version(), file_checksum(path)])
    with suppress(OSError, EOFError, ValueError, TypeError, zlib.error):
        return [Sentence(*values) for values in marshal.loads(zlib.decompress(entry.read_bytes()))], []
    sentences, problems = reading.read_leniently(path)
    if not problems:
        with suppress(OSError), replacing(entry) as scratch:  # a cache that cannot be written is no error
            # Level 0 compresses nothing, and adds a checksum.
            scratch.write_bytes(zlib.compress(marshal.dumps(list(map(_as_tuple, sentences))), 0))
    return sentences, problems
