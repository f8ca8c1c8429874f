"""Who made a tree. A model's parses say so in a comment, and are not gold until their user has changed it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from treeshift.parser.errors import DataError
from treeshift.parser.formats.problems import Problem
from treeshift.parser.sentence import Sentence

KEY, MODEL_LABELLED, CORRECTED = "annotation", "model-labelled, to be corrected", "corrected"
_MARK = f"# {KEY} = {MODEL_LABELLED}"
# Annotation tools may change the spaces around the equals sign.
_MARKED_LINE = re.compile(rf"^#[ \t]*{KEY}[ \t]*=[ \t]*model-labelled.*", re.M)
_OWN_LINE = re.compile(rf"^#[ \t]*{KEY}[ \t]*=[ \t]*(model-labelled|corrected).*\n", re.M)
_COMMENTS = re.compile(r"(?:#.*\n)*")


def is_model_labelled(sentence: Sentence) -> bool:
    """Return whether a sentence has the comment that marks a model's annotation."""
    return "model-labelled" in sentence.text and bool(_MARKED_LINE.search(sentence.text))


def as_model_labelled(sentence: Sentence) -> Sentence:
    """Return the sentence with the comment that marks a model's annotation, after its other comments."""
    if not len(sentence):
        return sentence
    text = _OWN_LINE.sub("", sentence.text) if KEY in sentence.text else sentence.text
    comments = _COMMENTS.match(text)
    assert comments is not None
    return replace(sentence, text=f"{comments[0]}{_MARK}\n{text[comments.end() :]}")


def is_corrected(sentence: Sentence) -> bool:
    """Return whether a sentence has the comment that marks it as checked by a person."""
    return (sentence.comment(KEY) or "").startswith(CORRECTED) if KEY in sentence.text else False


def unchecked_problem(sentences: Sequence[Sentence], file: str) -> Problem:
    """Return the error that some of a file's trees are a model's unchecked parses."""
    message = (
        f"{len(sentences):,} trees from here on are a model's parses, which are not gold until someone has checked "
        f"them. When you have corrected them all, run `treeshift data corrected {shlex.quote(file)}`. For a single "
        f"tree, change its comment to `# {KEY} = {CORRECTED}`. To learn from unchecked text, give it as unlabelled "
        "text instead"
    )
    return Problem(file, sentences[0].line, sentences[0].comment("sent_id") or "without an id", message)


def require_gold(sentences: Sequence[Sentence], file: str) -> None:
    """Raise if any of a file's trees is model-labelled."""
    if marked := list(filter(is_model_labelled, sentences)):
        raise DataError(str(unchecked_problem(marked, file)))
