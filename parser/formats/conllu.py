"""CoNLL-U and CoNLL-X.

The `conllu` package is not used here: it shifts columns at double spaces, drops bare comments,
and accepts rows and heads that would corrupt training.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from sys import intern

from treeshift.parser.errors import DataError
from treeshift.parser.formats.problems import TOO_LONG, Problem
from treeshift.parser.formats.textfile import Lines, encoding_problem
from treeshift.parser.sentence import MAX_WORDS, Sentence, comment_value

# A first row with a tab, or one whose tabs an editor turned into spaces.
FIRST_ROW = re.compile(r"[0-9]+([-.][0-9]+)?\t|1(-[0-9]+)?( +\S+){8} +_$")
MAX_BLOCK = 10 * MAX_WORDS
_IDS = tuple(str(number) for number in range(MAX_WORDS + 2))
_HEADS = {text: number for number, text in enumerate(_IDS)}
_EXTRA_ID = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token or an empty node


def stream_conllu(lines: Lines, name: str, problems: list[Problem], *, trees: bool) -> Iterator[Sentence]:
    """Yield sound sentences and append to `problems`. Without `trees`, HEAD and DEPREL are not read."""
    held: Sentence | None = None  # one sentence late, so that comments at the file's end are kept
    width = 0
    for count, (numbers, block) in enumerate(_blocks(lines, name), 1):
        rows = [line.split("\t") for line in block if line[0] != "#"]
        if not rows:
            held = held and replace(held, text="\n".join([held.text, *block]))
            break
        # CoNLL-X may omit its last two columns, but then it does so from the start.
        width = width or (8 if all(len(row) == 8 for row in rows) else 10)
        found: list[tuple[int, str]] = []
        sentence = _sentence(numbers, block, rows, width, trees, found)
        if sentence is None:
            label = comment_value(block, "sent_id") or f"no. {count}"
            label = label.encode(errors="replace").decode()
            problems.extend(Problem(name, line, label, message, count) for line, message in found)
            continue
        if held is not None:
            yield held
        held = sentence
    if held is not None:
        yield held


def _blocks(lines: Lines, name: str) -> Iterator[tuple[list[int], list[str]]]:
    """Group lines into sentences. Comments that stand alone join the sentence after them."""
    numbers: list[int] = []
    block: list[str] = []
    for number, line in lines:
        if line and not line.isspace():
            numbers.append(number)
            block.append(line)
            if len(block) > MAX_BLOCK:
                raise DataError(f"{name}, line {numbers[0]}: {TOO_LONG}. Are the blank lines missing?")
        elif any(kept[0] != "#" for kept in reversed(block)):
            yield numbers, block
            numbers, block = [], []
    if block:
        yield numbers, block


def _sentence(
    numbers: list[int],
    block: list[str],
    rows: list[list[str]],
    width: int,
    trees: bool,
    found: list[tuple[int, str]],
) -> Sentence | None:
    text = "\n".join(block)
    words = [row for row in rows if row[0] in _HEADS]
    columns = list(zip(*words))
    plain = (  # checks on the whole sentence; the row-by-row diagnosis is for the few that fail
        0 < len(words) <= MAX_WORDS
        and set(map(len, rows)) == {width}
        and columns[0] == _IDS[1 : len(words) + 1]
        and (len(words) == len(rows) or all(r[0] in _HEADS or _EXTRA_ID.fullmatch(r[0]) for r in rows))
        and "" not in columns[1]
        and not encoding_problem(text)
    )
    if not plain:
        found.extend(_row_problems(numbers, block, width))
        return None
    heads: Sequence[int] = ()
    labels: Sequence[str] = ()
    if trees:
        heads = tuple([_HEADS.get(head.strip(), -1) for head in columns[6]])
        labels = tuple([intern(label.strip()) for label in columns[7]])
        if faults := _tree_problems(heads, columns[6], labels):
            lines = [n for n, line in zip(numbers, block) if line.partition("\t")[0] in _HEADS]
            found.extend((lines[word], message) for word, message in faults)
            return None
    if width == 8:
        text = "\n".join(line if line[0] == "#" else line + "\t_\t_" for line in block)
    upos, xpos = (tuple([intern(tag.strip() or "_") for tag in columns[i]]) for i in (3, 4))
    return Sentence(text, tuple(map(intern, columns[1])), upos, xpos, heads, labels, numbers[0])


def _row_problems(numbers: list[int], block: list[str], width: int) -> list[tuple[int, str]]:
    found, expected, count = [], 1, 0
    for number, line in zip(numbers, block):
        if message := encoding_problem(line):
            found.append((number, message))
        if line[0] == "#":
            continue
        row = line.split("\t")
        if len(row) != width:
            hint = "; columns must be separated by tabs" if len(row) == 1 else ""
            found.append((number, f"the row should have {width} columns but has {len(row)}{hint}"))
        elif not row[1]:
            found.append((number, "FORM is empty"))
        if row[0].isascii() and row[0].isdigit() and len(row[0]) < 10:
            if row[0] == "1" and expected > 1:
                found.append((number, "word ids start again at 1: a blank line is missing before this sentence"))
            elif row[0] != str(expected):
                found.append((number, f"word id {row[0]} stands where {expected} should"))
            expected, count = int(row[0]) + 1, count + 1
        elif not _EXTRA_ID.fullmatch(row[0]):
            expected += 1
            if len(row) == width:
                found.append((number, f"{row[0][:20]!r} is not a word id"))
    if count > MAX_WORDS:
        found.append((numbers[0], TOO_LONG))
    return found or [(numbers[0], "the sentence has no words")]


def _tree_problems(heads: Sequence[int], raw: Sequence[str], labels: Sequence[str]) -> list[tuple[int, str]]:
    """Faults as (index of the word, message)."""
    size, found = len(heads), []
    if min(heads) < 0 or max(heads) > size:
        if set(raw) == {"_"}:
            return [(0, "HEAD is `_` throughout: the sentence has no tree")]
        for word, head in enumerate(heads):
            if not 0 <= head <= size:
                numeric = raw[word].lstrip("-").isdigit()
                fault = f"is outside a sentence of {size} words" if numeric else "is not a number"
                found.append((word, f"head {raw[word][:20] or '(empty)'} {fault}"))
    if "_" in labels or "" in labels:
        found += [(word, "DEPREL is missing") for word, label in enumerate(labels) if label in ("_", "")]
    if heads.count(0) > 1:
        roots = [word for word, head in enumerate(heads) if head == 0]
        listed = ", ".join(str(word + 1) for word in roots)
        found.append((roots[1], f"several roots: words {listed} all have head 0"))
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
