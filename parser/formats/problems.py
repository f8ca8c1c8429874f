"""What is wrong in a file, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from treeshift.parser.sentence import MAX_WORDS

TOO_LONG = f"the sentence is longer than the limit of {MAX_WORDS:,} words"
EMPTY = "line 1: the file is empty; it holds no sentences."
MOST_SHOWN = 100


@dataclass(frozen=True)
class Problem:
    """A problem is one fault of a file, with the line and the sentence where it stands."""

    file: str
    line: int
    sentence: str  # empty in untokenised text
    message: str
    block: int = 0  # the sentence's number in the file

    def __str__(self) -> str:
        sentence = f" (sentence {self.sentence})" if self.sentence else ""
        return f"{self.file}, line {self.line}{sentence}: {self.message}."


def describe(problems: Sequence[Problem]) -> str:
    """Return a message that lists the first hundred problems."""
    lines = [str(problem) for problem in problems[:MOST_SHOWN]]
    if len(problems) > MOST_SHOWN:
        lines.append(f"... and {len(problems) - MOST_SHOWN:,} more; `treeshift data check` lists them all.")
    return "\n".join(lines)
