"""What is wrong in a file, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from treeshift.parser.sentence import MAX_WORDS

TOO_LONG = f"the sentence is longer than the limit of {MAX_WORDS:,} words"
_MAX_SHOWN = 100


@dataclass(frozen=True)
class Problem:
    """A problem is one fault of a file, with the line and the sentence where it stands."""

    file: str
    line: int
    sentence: str
    message: str
    block: int = 0  # the sentence's number in the file

    def __str__(self) -> str:
        return f"{self.file}, line {self.line} (sentence {self.sentence}): {self.message}."


def describe(problems: Sequence[Problem]) -> str:
    """Return a message that lists the first hundred problems."""
    lines = [str(problem) for problem in problems[:_MAX_SHOWN]]
    if len(problems) > _MAX_SHOWN:
        lines.append(f"... and {len(problems) - _MAX_SHOWN:,} more; `treeshift data check` lists them all.")
    return "\n".join(lines)
