"""CoNLL-U, CoNLL-U Plus and CoNLL-X.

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
from treeshift.parser.formats.trees import Leniency, tree_problems
from treeshift.parser.sentence import (
    COLUMNS,
    LAYOUT_KEY,
    MAX_WORDS,
    UNKNOWN_HEAD,
    Sentence,
    comment_value,
    layout_comment,
)

# The columns' names, as a spreadsheet has them above the rows. CoNLL-X has other names for some.
_HEADER = re.compile(r"\W*id\W+(form|word|token)\W+lemma\W+(upos|cpos)\w*\W+x?pos\w*\W+feat\w*\W+head\W+deprel\b", re.I)
MAX_BLOCK = 10 * MAX_WORDS
_IDS = tuple(str(number) for number in range(MAX_WORDS + 2))
_HEADS = {text: number for number, text in enumerate(_IDS)}
_EXTRA_ID = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token or an empty node
_WITHOUT_BLANKS = ("upos", "xpos", "feats", "deprel")
_INNER_BLANK = re.compile(r"(?<=\S)[^\S\t]+\S")
_STRICT = Leniency()
_LEAST_2009_COLUMNS = 14


def is_header(line: str) -> bool:
    """Return whether a line names the standard columns, in their order."""
    return bool(_HEADER.match(line))


def stream_conllu(
    lines: Lines, name: str, problems: list[Problem], *, trees: bool, leniency: Leniency = _STRICT, live: bool = False
) -> Iterator[Sentence]:
    """Yield well-formed sentences, and append faults to `problems`. Without `trees`, HEAD and DEPREL are not read.

    Comments at the file's end join the last sentence, which is why each comes one late. If `live`, none
    is late, and those comments come as a sentence of no words.
    """
    held: Sentence | None = None
    layout: Sequence[str] = COLUMNS
    width = 0
    for count, (numbers, block) in enumerate(_blocks(lines, name), 1):
        rows = [line.split("\t") for line in block if line[0] != "#"]
        found = [(n, message) for n, line in zip(numbers, block) if not rows and (message := encoding_problem(line))]
        sentence = None
        if rows:
            if block[0][0] == "#" and (stated := comment_value(block, LAYOUT_KEY)) is not None:
                layout = _layout(stated, trees, f"{name}, line {numbers[0]}")
                width = len(layout) if layout != COLUMNS else 0
            width = width or _width(rows, f"{name}, line {numbers[0]}")
            sentence = _sentence(numbers, block, rows, width, layout, found)
        elif not found:
            alone = Sentence("\n".join(block), (), (), (), layout=layout) if live and count > 1 else None
            held = replace(held, text="\n".join([held.text, *block])) if held else alone
            break
        if sentence is not None:
            sentence = _with_tree(sentence, numbers, rows, leniency, found) if trees else _with_room(sentence)
        if sentence is None:
            label = comment_value(block, "sent_id") or f"no. {count}"
            label = label.encode(errors="replace").decode()
            problems.extend(Problem(name, line, label, message, count) for line, message in found)
        elif live:
            yield sentence
        else:
            if held is not None:
                yield held
            held = sentence
    if held is not None:
        yield held


def _layout(stated: str, trees: bool, place: str) -> Sequence[str]:
    layout = tuple(name.lower() if name.lower() in COLUMNS else name for name in stated.split())
    needed = ("form", "head", "deprel") if trees else ("form",)
    if layout[:1] != ("id",) or not set(needed) <= set(layout) or len(set(layout)) < len(layout):
        wanted = ", ".join(needed).upper()
        raise DataError(f"{place}: `# {LAYOUT_KEY}` must start with ID, include {wanted}, and name no column twice.")
    return COLUMNS if layout == COLUMNS else layout


def _width(rows: list[list[str]], place: str) -> int:
    """Return the number of columns. CoNLL-X may omit its last two, but then it does so from the start."""
    if all(len(row) >= _LEAST_2009_COLUMNS and (row[8].isdigit() or row[9].isdigit()) for row in rows):
        raise DataError(f"{place}: this looks like CoNLL 2009. `cut -f1-3,5-7,9,11` makes it CoNLL-X, which is read.")
    return 8 if all(len(row) == 8 for row in rows) else 10


def _blocks(lines: Lines, name: str) -> Iterator[tuple[list[int], list[str]]]:
    """Group lines into sentences. Comments that stand alone join the sentence after them, and a header is skipped."""
    numbers: list[int] = []
    block: list[str] = []
    for number, line in lines:
        if line and not line.isspace():
            if line[0] not in "#0123456789" and is_header(line):
                continue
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
    layout: Sequence[str],
    found: list[tuple[int, str]],
) -> Sentence | None:
    text = "\n".join(block)
    words = [row for row in rows if row[0] in _HEADS]
    columns = dict(zip(layout, zip(*words)))
    plain = (  # checks on the whole sentence; the row-by-row diagnosis is for the few that fail
        0 < len(words) <= MAX_WORDS
        and set(map(len, rows)) == {width}
        and columns["id"] == _IDS[1 : len(words) + 1]
        and (len(words) == len(rows) or all(r[0] in _HEADS or _EXTRA_ID.fullmatch(r[0]) for r in rows))
        and "" not in columns["form"]
        and not any(_INNER_BLANK.search("\t".join(columns.get(name, ()))) for name in _WITHOUT_BLANKS)
        and not encoding_problem(text)
    )
    if not plain:
        found.extend(_row_problems(numbers, block, width, layout))
        return None
    if width < len(layout):
        text = "\n".join(line if line[0] == "#" else line + "\t_\t_" for line in block)
    upos, xpos = (_tags(columns.get(name) or ["_"] * len(words)) for name in ("upos", "xpos"))
    return Sentence(text, tuple(map(intern, columns["form"])), upos, xpos, (), (), numbers[0], layout)


def _tags(column: Sequence[str]) -> tuple[str, ...]:
    return tuple([intern(tag.strip() or "_") for tag in column])


def _with_tree(
    sentence: Sentence, numbers: list[int], rows: list[list[str]], leniency: Leniency, found: list[tuple[int, str]]
) -> Sentence | None:
    at_head, at_label = map(sentence.layout.index, ("head", "deprel"))
    words = rows if len(rows) == len(sentence) else [row for row in rows if row[0] in _HEADS]
    raw, labels, text = [row[at_head].strip() for row in words], _tags([row[at_label] for row in words]), sentence.text
    heads = tuple([_HEADS.get(head, UNKNOWN_HEAD) for head in raw])
    if leniency.extra_roots and heads.count(0) > 1:
        first = heads.index(0) + 1
        further = [head == 0 and word > first for word, head in enumerate(heads, 1)]
        heads = tuple(first if moved else head for moved, head in zip(further, heads))
        labels = tuple(leniency.extra_roots if moved else label for moved, label in zip(further, labels))
        raw = [str(first) if moved else head for moved, head in zip(further, raw)]
        text = sentence.with_columns({"head": raw, "deprel": labels}).removesuffix("\n\n")
    if faults := tree_problems(heads, raw, labels, partial=leniency.partial, bare=leniency.bare):
        lines = [n for n, line in zip(numbers, text.split("\n")) if line.partition("\t")[0] in _HEADS]
        found.extend((lines[word], message) for word, message in faults)
        return None
    return Sentence(text, sentence.forms, sentence.upos, sentence.xpos, heads, labels, sentence.line, sentence.layout)


def _with_room(sentence: Sentence) -> Sentence:
    """Return the sentence with HEAD and DEPREL columns, which a CoNLL-U Plus file may lack."""
    if not (added := [name for name in ("head", "deprel") if name not in sentence.layout]):
        return sentence
    layout, lines = (*sentence.layout, *added), []
    for line in sentence.text.split("\n"):
        if comment_value([line], LAYOUT_KEY) is not None:
            line = layout_comment(layout)
        lines.append(line if line[0] == "#" else line + "\t_" * len(added))
    return replace(sentence, text="\n".join(lines), layout=layout)


def _row_problems(numbers: list[int], block: list[str], width: int, layout: Sequence[str]) -> list[tuple[int, str]]:
    found, expected, count = [], 1, 0
    form = layout.index("form")
    for number, line in zip(numbers, block):
        if message := encoding_problem(line):
            found.append((number, message))
        if line[0] == "#":
            continue
        row = line.split("\t")
        if len(row) != width:
            hint = "; columns must be separated by tabs" if len(row) == 1 else ""
            hint = f"; further columns need a `# {LAYOUT_KEY}` line" if len(row) > width >= len(COLUMNS) else hint
            found.append((number, f"the row should have {width} columns but has {len(row)}{hint}"))
        elif not row[form]:
            found.append((number, "FORM is empty"))
        else:
            for name, value in zip(layout, row):
                if name in _WITHOUT_BLANKS and _INNER_BLANK.search(value):
                    found.append((number, f"{name.upper()} may hold no space, but it is {value[:60]!r}"))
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
