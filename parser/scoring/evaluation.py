"""Scoring one file's parses against another's gold trees."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from treeshift.parser.errors import DataError
from treeshift.parser.reading import read, read_gold
from treeshift.parser.scoring.alignment import align


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The CoNLL 2018 F1 scores (Zeman et al. 2018), in percent, and the gold file's size."""

    las: float
    uas: float
    clas: float
    las_subtypes: float
    upos: float
    xpos: float
    feats: float
    alltags: float
    lemmas: float
    mlas: float
    blex: float
    f1: dict[str, float]  # all of these, and those of "tokens", "sentences" and "words"
    words: int
    sentences: int
    by_relation: dict[str, dict[str, float]]
    by_length: dict[str, dict[str, float]]


def evaluate(gold: str | Path, system: str | Path, *, extra_roots: str | None = None) -> Evaluation:
    """Score a CoNLL-U file against gold trees of the same text, which may be tokenised otherwise.

    extra_roots: the relation, such as "parataxis", that hangs further roots from the first. Else they are refused.
    """
    if not isinstance(gold, str | PathLike) or not isinstance(system, str | PathLike):
        raise DataError("evaluate takes the paths of two CoNLL-U files. Write token lists with their serialize().")
    alignment = align(read_gold(gold, extra_roots=extra_roots), read(system, extra_roots=extra_roots))
    f1 = alignment.measures()
    counts = alignment.counts()
    of_words = {name: score for name, score in f1.items() if name not in ("tokens", "sentences", "words")}
    return Evaluation(
        **of_words,
        f1=f1,
        words=sum(counts.words),
        sentences=len(counts.words),
        by_relation=counts.by_relation(),
        by_length=counts.by_length(),
    )
