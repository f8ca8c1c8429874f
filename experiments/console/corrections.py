"""`treeshift data corrected`: trees on their way back from an annotation tool."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from treeshift.experiments.display import counted
from treeshift.parser.errors import DataError
from treeshift.parser.formats.output import open_output
from treeshift.parser.formats.provenance import as_corrected
from treeshift.parser.formats.textfile import text_blocks
from treeshift.parser.reading import read
from treeshift.parser.sentence import COLUMNS, Sentence, conllu_texts


def mark(files: Sequence[Path]) -> None:
    """Mark each file's model-labelled trees as corrected, in place. If any has faults, all are left as they are."""
    for path in files:
        read(path, extra_roots="parataxis", partial=True)
    for path in files:
        text, count = as_corrected("".join(text_blocks(path)))
        if count:
            with open_output(path) as output:
                output.write(text.encode())
        print(f"{path}: {counted(count, 'tree')} marked as corrected.")


def _standing(sentence: Sentence) -> tuple[bool, float]:
    """Rank the versions of a sentence that Arborator Grew keeps: the validated one first, and then the newest."""
    saved = 0.0
    with suppress(ValueError):
        saved = float(sentence.comment("timestamp") or 0)
    return sentence.comment("user_id") == "validated", saved


def _wording(sentence: Sentence) -> str:
    return "".join("".join(sentence.forms).split())


def _columns(sentence: Sentence) -> list[list[str]]:
    return [sentence.column(name) for name in ("lemma", "upos", "xpos", "feats", "head", "deprel")]


def add(files: Sequence[Path], trees: Path) -> None:
    """Add to a file of trees one version of each sentence that it lacks. Nothing in it changes."""
    old = read(trees, extra_roots="parataxis", partial=True) if trees.exists() else []
    known = {_wording(sentence): sentence for sentence in old}
    versions: dict[str, Sentence] = {}
    for path in files:
        for sentence in read(path, partial=True):
            other = versions.setdefault(_wording(sentence), sentence)
            if _standing(sentence) > _standing(other):
                versions[_wording(sentence)] = sentence
            elif _standing(sentence) == _standing(other) and _columns(sentence) != _columns(other):
                raise DataError(
                    f"{path}, line {sentence.line}: this sentence has come before with another tree, and nothing "
                    "says which is the later. Give only the files that count."
                )
    new = [sentence for wording, sentence in versions.items() if wording not in known]
    if new:
        before = "".join(text_blocks(trees)).rstrip("\n") + "\n\n" if old else ""
        added = conllu_texts(((sentence, {}) for sentence in new), old[-1].layout if old else COLUMNS)
        with open_output(trees) as output:
            output.write("".join([before, *added]).encode())
    print(f"{trees}: {counted(len(new), 'tree')} added, which makes {len(old) + len(new):,}.")
    for wording, sentence in versions.items():
        if wording in known and _columns(known[wording]) != _columns(sentence):
            print(f"{trees}, line {known[wording].line}: it has this sentence with another tree, and keeps that one.")
