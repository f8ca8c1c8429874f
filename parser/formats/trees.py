"""Whether a sentence's heads and labels make a tree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treeshift.parser.sentence import UNKNOWN_HEAD


class Leniency(NamedTuple):
    """What a reader accepts besides complete trees with one root."""

    extra_roots: str | None = None  # the relation that hangs further roots from the first
    partial: bool = False
    bare: bool = False  # also a sentence without any head


Fault = tuple[int, str]  # the index of a word, and what is wrong there


def tree_problems(
    heads: Sequence[int], raw: Sequence[str], labels: Sequence[str], *, partial: bool, bare: bool = False
) -> list[Fault]:
    """Return every reason why these heads and labels are not a tree. `raw` is HEAD as it was written."""
    faults: list[Fault] = []
    if min(heads) == UNKNOWN_HEAD or max(heads) > len(heads):
        if set(raw) == {"_"} and not bare:
            return [(0, "HEAD is `_` throughout: the sentence has no tree")]
        faults += _bad_heads(heads, raw)
    if not partial and ("_" in labels or "_" in raw):
        faults.append(_unfinished(raw, labels))
    if heads.count(0) > 1:
        faults.append(_several_roots(heads))
    elif bare:
        roots = [word for word, head in enumerate(heads) if head == 0 or labels[word] == "root"]
        if len(roots) > 1:
            faults.append((roots[1], "more than one word has head 0 or the relation root"))
    return faults + _cycles(heads)


def _bad_heads(heads: Sequence[int], raw: Sequence[str]) -> Iterator[Fault]:
    for word, (head, written) in enumerate(zip(heads, raw)):
        if 0 <= head <= len(heads) or written == "_":
            continue
        if written.lstrip("-").isdigit():
            yield word, f"head {written[:20]} is outside a sentence of {len(heads)} words"
        else:
            yield word, f"head {written[:20] or '(empty)'} is not a number"


def _unfinished(raw: Sequence[str], labels: Sequence[str]) -> Fault:
    gaps = [word for word, values in enumerate(zip(raw, labels)) if "_" in values]
    column = "HEAD" if raw[gaps[0]] == "_" else "DEPREL"
    return gaps[0], (
        f"{column} is missing: the tree is unfinished at {len(gaps)} of its {len(raw)} words. "
        "partial=true takes such trees for training, though not for scoring"
    )


def _several_roots(heads: Sequence[int]) -> Fault:
    roots = [word for word, head in enumerate(heads) if head == 0]
    listed = ", ".join(str(word + 1) for word in roots)
    return roots[1], (
        f"several roots: words {listed} all have head 0. "
        "extra_roots=parataxis (for evaluate, --extra-roots parataxis) attaches the others to the first"
    )


def _cycles(heads: Sequence[int]) -> list[Fault]:
    """Walk up from each word. A walk that meets itself has found a cycle."""
    size = len(heads)
    faults = []
    reached_from = [0] * (size + 1)
    for start in range(1, size + 1):
        word = start
        while 0 < word <= size and not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1]
        if 0 < word <= size and reached_from[word] == start:
            cycle = [word]
            while heads[cycle[-1] - 1] != word:
                cycle.append(heads[cycle[-1] - 1])
            faults.append((word - 1, "the heads form a cycle: " + " -> ".join(map(str, [*cycle, word]))))
    return faults
