"""The one reader of annotated files."""

from pathlib import Path

from treeshift.parser.errors import DataError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.formats.guessing import is_annotated, kind_of_records, open_text
from treeshift.parser.formats.problems import EMPTY, Problem, describe
from treeshift.parser.formats.provenance import require_gold
from treeshift.parser.formats.textfile import display_name, lines_of
from treeshift.parser.formats.trees import Leniency
from treeshift.parser.sentence import Sentence


def read(
    path: str | Path, *, trees: bool = True, extra_roots: str | None = None, partial: bool = False
) -> list[Sentence]:
    """Read a whole file, or raise one DataError that lists all its problems."""
    sentences, problems = read_leniently(path, trees=trees, extra_roots=extra_roots, partial=partial)
    if problems:
        raise DataError(describe(problems))
    return sentences


def read_leniently(
    path: str | Path, *, trees: bool = True, extra_roots: str | None = None, partial: bool = False
) -> tuple[list[Sentence], list[Problem]]:
    """Return a file's well-formed sentences, and the problems of the others."""
    problems: list[Problem] = []
    leniency = Leniency(extra_roots, partial)
    name = display_name(path)
    blocks, opening = open_text(path, "conllu")
    if not is_annotated(opening, name) and (kind := kind_of_records(opening, name, tables=True)):
        raise DataError(f"{name}, line 1: these are {kind} records. Trees must be in CoNLL-U, with ten columns a word.")
    sentences = list(stream_conllu(lines_of(blocks, name), name, problems, trees=trees, leniency=leniency))
    if not sentences and not problems:
        raise DataError(f"{name}, {EMPTY}")
    return sentences, problems


def read_gold(path: str | Path, *, extra_roots: str | None = None) -> list[Sentence]:
    """Read a file that parses will be scored against. Model-labelled trees are refused."""
    sentences = read(path, extra_roots=extra_roots)
    require_gold(sentences, display_name(path))
    return sentences
