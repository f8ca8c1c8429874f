"""The parses that `select` has handed out, so that they are known again after a tool has dropped their comment."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from treeshift.experiments.data.caches import cache_root
from treeshift.experiments.data.digests import digest
from treeshift.parser.sentence import Annotation, Sentence

_COLUMNS = ("form", "lemma", "upos", "head", "deprel")  # those that annotation tools keep as they are


def _file() -> Path:
    return cache_root() / "selected-parses.txt"


def _digest(sentence: Sentence) -> str:
    return digest("\t".join(sentence.column(name)) for name in _COLUMNS)


def remember_parses(parses: Iterable[tuple[Sentence, Annotation]]) -> None:
    """Record the parses that `select` wrote, to recognise them if they come back uncorrected.

    A sentence that had a gold tree is skipped, since a correct parse equals that tree.
    """
    new = [replace(s, text=s.with_columns(found)) for s, found in parses if set(s.column("head")) == {"_"}]
    with suppress(OSError):  # a cache that cannot be written is no error
        _file().parent.mkdir(parents=True, exist_ok=True)
        with _file().open("a") as file:
            file.write("".join(f"{key} {_digest(s)}\n" for s in new for key in (_key(s), digest(["", *s.forms]))))


def _key(sentence: Sentence) -> str:
    """Return a digest of a sentence's id and words. The id distinguishes it from the same sentence in a treebank.

    Some tools drop ids, so a parse is also recorded without its id.
    """
    return digest([sentence.comment("sent_id") or "", *sentence.forms])


@lru_cache(maxsize=1)
def _read(path: Path, size: int) -> dict[str, set[str]]:
    parses: dict[str, set[str]] = {}
    for key, _, tree in (line.partition(" ") for line in path.read_text("ascii", "ignore").splitlines()):
        parses.setdefault(key, set()).add(tree)
    return parses


def selected_parses() -> dict[str, set[str]]:
    """Return the digests of the recorded parses, by the digest of their id and words."""
    return _read(_file(), _file().stat().st_size) if _file().is_file() else {}


def is_selected_parse(sentence: Sentence, parses: dict[str, set[str]]) -> bool:
    """Return whether a tree is just as `select` wrote it."""
    return bool(parses) and _key(sentence) in parses and _digest(sentence) in parses[_key(sentence)]
