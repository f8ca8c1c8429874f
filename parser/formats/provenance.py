"""Who made a tree. A model's parses say so in a comment, and are not gold until their user has changed it."""

import logging
import re
import shlex
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from treeshift.parser.errors import DataError
from treeshift.parser.formats.problems import Problem
from treeshift.parser.formats.textfile import numbered_lines
from treeshift.parser.sentence import Sentence

log = logging.getLogger(__name__)

KEY, MODEL_LABELLED = "annotation", "model-labelled, to be corrected"
_MARK, _CORRECTED = f"# {KEY} = {MODEL_LABELLED}", f"# {KEY} = corrected"
# Annotation tools may change the spaces around the equals sign.
_MARKED_LINE = re.compile(rf"^#[ \t]*{KEY}[ \t]*=[ \t]*model-labelled.*", re.M)
_OWN_LINE = re.compile(rf"^#[ \t]*{KEY}[ \t]*=[ \t]*(model-labelled|corrected).*\n", re.M)
_COMMENTS = re.compile(r"(?:#.*\n)*")


def is_model_labelled(sentence: Sentence) -> bool:
    """Return whether a sentence still says that a model annotated it."""
    return "model-labelled" in sentence.text and bool(_MARKED_LINE.search(sentence.text))


def as_model_labelled(sentence: Sentence) -> Sentence:
    """Return the sentence with the comment that marks a model's annotation, after its other comments."""
    if not len(sentence):
        return sentence
    text = _OWN_LINE.sub("", sentence.text) if KEY in sentence.text else sentence.text
    comments = _COMMENTS.match(text)
    assert comments is not None
    return replace(sentence, text=f"{comments[0]}{_MARK}\n{text[comments.end() :]}")


def as_corrected(text: str) -> tuple[str, int]:
    """Return a file's text with every model-labelled tree marked as corrected, and the number of those trees."""
    return _MARKED_LINE.subn(_CORRECTED, text)


def keep_corrections(path: Path | None, *, marked_only: bool) -> None:
    """Copy a file of parses aside before it is replaced, since its user may have corrected it in place.

    With `marked_only`, that is done only if some tree is marked as corrected.
    """
    if path is None or not path.is_file() or path.parts[:2] in (("/", "dev"), ("/", "proc")):
        return
    wanted = ("corrected",) if marked_only else ("corrected", "model-labelled")
    with suppress(DataError):
        marks = (_OWN_LINE.match(f"{line}\n") for _, line in numbered_lines(path) if KEY in line)
        if any(mark and mark[1] in wanted for mark in marks):
            keep_copy(path)


def keep_copy(path: Path, reason: str = "may hold your corrections") -> None:
    """Copy a file aside, under a name that its content decides."""
    stem, dot, suffixes = path.name.partition(".")
    aside = path.with_name(f"{stem}-{zlib.crc32(path.read_bytes()):08x}{dot}{suffixes}")
    shutil.copy2(path, aside)
    log.info("Note: %s %s, so a copy of it is kept as %s.", path, reason, aside.name)


def uncorrected(sentences: Sequence[Sentence], file: str) -> list[Problem]:
    """Return one problem that counts a file's model-labelled trees, if it has any."""
    marked = [sentence for sentence in sentences if is_model_labelled(sentence)]
    if not marked:
        return []
    message = (
        f"{len(marked):,} trees from here on are a model's parses, which are not gold until someone has checked them. "
        f"When you have corrected them all, run `treeshift data corrected {shlex.quote(file)}`. For a single tree, "
        f"change its comment to `{_CORRECTED}`. To learn from unchecked text, give it as unlabelled text instead"
    )
    return [Problem(file, marked[0].line, marked[0].comment("sent_id") or "without an id", message)]


def require_gold(sentences: Sequence[Sentence], file: str) -> None:
    """Raise if any of a file's trees is model-labelled."""
    for problem in uncorrected(sentences, file):
        raise DataError(str(problem))
