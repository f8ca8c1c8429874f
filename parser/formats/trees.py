"""Whether a sentence's heads and labels make a tree."""

from collections.abc import Sequence
from typing import NamedTuple

from treeshift.parser.sentence import UNKNOWN_HEAD


class Leniency(NamedTuple):
    """What is taken for a tree, beyond whole ones with one root."""

    extra_roots: str | None = None  # the relation that hangs further roots from the first
    partial: bool = False
    bare: bool = False  # also a sentence without any head


def tree_problems(
    heads: Sequence[int], raw: Sequence[str], labels: Sequence[str], *, partial: bool, bare: bool = False
) -> list[tuple[int, str]]:
    """Faults as (index of the word, message). `raw` is HEAD as written."""
    size, found = len(heads), []
    if min(heads) == UNKNOWN_HEAD or max(heads) > size:
        if set(raw) == {"_"} and not bare:
            return [(0, "HEAD is `_` throughout: the sentence has no tree")]
        for word, head in enumerate(heads):
            if not 0 <= head <= size and raw[word] != "_":
                numeric = raw[word].lstrip("-").isdigit()
                fault = f"is outside a sentence of {size} words" if numeric else "is not a number"
                found.append((word, f"head {raw[word][:20] or '(empty)'} {fault}"))
    if not partial and ("_" in labels or "_" in raw):
        gaps = [word for word in range(size) if "_" in (labels[word], raw[word])]
        column = "HEAD" if raw[gaps[0]] == "_" else "DEPREL"
        found.append(
            (gaps[0], f"{column} is missing: the tree is unfinished at {len(gaps)} of its {size} words. "
             "partial=true takes such trees for training, though not for scoring")
        )  # fmt: skip
    if bare and heads.count(0) < 2 and (named := [n for n in range(size) if heads[n] == 0 or labels[n] == "root"])[1:]:
        found.append((named[1], "more than one word has head 0 or the relation root"))
    if heads.count(0) > 1:
        roots = [word for word, head in enumerate(heads) if head == 0]
        listed = ", ".join(str(word + 1) for word in roots)
        found.append(
            (roots[1], f"several roots: words {listed} all have head 0. "
             "extra_roots=parataxis (for evaluate, --extra-roots parataxis) hangs the others from the first")
        )  # fmt: skip
    walked = [0] * (size + 1)  # the word from which each was first reached
    for start in range(1, size + 1):
        word = start
        while 0 < word <= size and not walked[word]:
            walked[word] = start
            word = heads[word - 1]
        if 0 < word <= size and walked[word] == start:
            cycle = [word]
            while heads[cycle[-1] - 1] != word:
                cycle.append(heads[cycle[-1] - 1])
            found.append((word - 1, "the heads form a cycle: " + " -> ".join(map(str, [*cycle, word]))))
    return found
