"""What the UD validator asks of a parsed sentence, beyond its words' columns."""

import re
from dataclasses import replace

from treeshift.parser.sentence import Sentence

_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+\t")


def surface(sentence: Sentence) -> list[tuple[str, list[int], bool]]:
    """Return each token's form, its words' places from 0, and whether its MISC lets a space follow."""
    form, tokens, covered = sentence.layout.index("form"), [], 0
    misc = sentence.layout.index("misc") if "misc" in sentence.layout else 0
    for row in (line.split("\t") for line in sentence.text.split("\n") if line[0] != "#"):
        first, _, last = row[0].partition("-")
        if first.isdigit() and covered < int(first) <= int(last or first) <= len(sentence):
            covered = int(last or first)
            tokens.append(
                (row[form], list(range(int(first) - 1, covered)), "SpaceAfter=No" not in row[misc].split("|"))
            )
    return tokens


def completed(sentence: Sentence, number: int) -> Sentence:
    """Return the sentence with `sent_id` and `text`, and without the empty nodes of its old enhanced graph."""
    if not len(sentence):
        return sentence
    lines = [line for line in sentence.text.split("\n") if not _EMPTY_NODE.match(line)]
    start = next(index for index, line in enumerate(lines) if line[0] != "#")
    if sentence.comment("text") is None:
        text = "".join(f"{form} " if space else form for form, _, space in surface(sentence))
        lines.insert(start, f"# text = {text.rstrip()}")
    if sentence.comment("sent_id") is None:
        lines.insert(start, f"# sent_id = {number}")
    return replace(sentence, text="\n".join(lines))
