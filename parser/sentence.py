"""A sentence, kept with its original lines so that a parse changes nothing else."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, NamedTuple

MAX_WORDS = 2000
COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
LAYOUT_KEY = "global.columns"  # CoNLL-U Plus names its columns in this comment
UNKNOWN_HEAD = -1  # in a partial tree
BELIEF = "belief"  # in an annotation, the probability that each word's head and relation are right

_BARE_ROW = ("{}\t{}" + "\t_" * 7 + "\t{}").format  # from an id, a form and MISC

Annotation = Mapping[str, Sequence[Any]]  # a value for each word, by column; None stands for `_`


class Tree(NamedTuple):
    """A tree has a head and a label for each word. Words count from 1, and head 0 is the root."""

    heads: Sequence[int]
    labels: Sequence[str]

    @classmethod
    def of(cls, annotation: Annotation) -> "Tree":
        """Return the tree that an annotation holds."""
        return cls(annotation["head"], annotation["deprel"])

    def columns(self) -> Annotation:
        """Return the tree as columns of a file. DEPS is cleared, because it described the old tree."""
        return {"head": self.heads, "deprel": self.labels, "deps": [None] * len(self.heads)}


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence's fields hold its syntactic words only. Multiword tokens and empty nodes stay in `text`."""

    text: str  # CoNLL-U lines, comments included, without the closing blank line
    forms: Sequence[str]
    upos: Sequence[str]
    xpos: Sequence[str]
    heads: Sequence[int] = ()  # empty when read without trees
    labels: Sequence[str] = ()
    line: int = 0
    layout: Sequence[str] = COLUMNS  # of the rows in `text`
    # Where each word's token starts and stops in its file or its record's text, if the tokeniser has found it there.
    starts: Sequence[int] = ()
    stops: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.forms)

    @classmethod
    def from_words(
        cls, forms: Sequence[str], *, upos: Sequence[str] = (), xpos: Sequence[str] = (), line: int = 0
    ) -> "Sentence":
        """Make a sentence without a tree from its words, and perhaps their tags."""
        upos, xpos = upos or ["_"] * len(forms), xpos or ["_"] * len(forms)
        rows = (
            f"{number}\t{form}\t_\t{coarse}\t{fine}\t_\t_\t_\t_\t_"
            for number, (form, coarse, fine) in enumerate(zip(forms, upos, xpos, strict=True), 1)
        )
        return cls("\n".join(rows), tuple(forms), tuple(upos), tuple(xpos), line=line)

    @classmethod
    def from_tokens(
        cls,
        tokens: Sequence[str],
        words: Mapping[int, Sequence[str]],
        misc: Sequence[str],
        comments: Sequence[str],
        line: int,
        spans: tuple[Sequence[int], Sequence[int]] = ((), ()),
    ) -> "Sentence":
        """Make an unannotated sentence from tokens and their MISC.

        `words` has each multiword token's words, by its index.

        spans: where the tokens start, and where they stop.
        """
        forms: list[str] = []
        rows = list(comments)
        done = 0
        for place in [*sorted(words), len(tokens)]:
            rows += map(_BARE_ROW, count(len(forms) + 1), tokens[done:place], misc[done:place])
            forms += tokens[done:place]
            if place in words:
                rows.append(_BARE_ROW(f"{len(forms) + 1}-{len(forms) + len(words[place])}", tokens[place], misc[place]))
                rows += map(_BARE_ROW, count(len(forms) + 1), words[place], repeat("_"))
                forms += words[place]
            done = place + 1
        blank = ("_",) * len(forms)
        starts, stops = (_by_word(by_token, words) for by_token in spans)
        return cls("\n".join(rows), tuple(forms), blank, blank, line=line, starts=starts, stops=stops)

    @property
    def tree(self) -> Tree:
        """Return the sentence's heads and labels."""
        return Tree(self.heads, self.labels)

    def tags(self, column: str) -> Sequence[str]:
        """Return the sentence's tags in the column "upos" or "xpos"."""
        return self.upos if column == "upos" else self.xpos

    @property
    def partial(self) -> bool:
        """Return whether some word's head or relation is unknown."""
        return UNKNOWN_HEAD in self.heads or "_" in self.labels

    def column(self, name: str) -> list[str]:
        """Return each word's value as it was written, or `_` throughout if the file has no such column."""
        if name not in self.layout:
            return ["_"] * len(self)
        place, rows = self.layout.index(name), (line.split("\t") for line in self.text.split("\n"))
        return [row[place].strip() or "_" for row in rows if row[0].isdigit()]

    def has_tags(self, column: str) -> bool:
        """Return whether any word has a tag in the column "upos" or "xpos"."""
        return any(tag != "_" for tag in self.tags(column))

    def comment(self, key: str) -> str | None:
        """Return the value of `# key = value`. It is empty for a bare `# key`, and None if there is neither."""
        comments = self.text.partition("\n1\t")[0]  # the words need not be cut into lines
        return comment_value(comments.split("\n"), key)

    def with_columns(self, annotation: Annotation) -> str:
        """Return the sentence as CoNLL-U, with these columns replaced. All output is written by this."""
        lines = self.text.split("\n")
        places = [place for place, line in enumerate(lines) if line.partition("\t")[0].isdigit()]
        if not places:
            return self.text + "\n\n"
        columns: list[Iterable[str]] = list(zip(*(lines[place].split("\t") for place in places)))
        for name in annotation.keys() & set(self.layout):
            values = annotation[name][: len(places)]
            if None in values:
                values = ["_" if value is None else value for value in values]
            columns[self.layout.index(name)] = map(str, values)
        for place, row in zip(places, zip(*columns), strict=True):
            lines[place] = "\t".join(row)
        return "\n".join(lines) + "\n\n"


def _by_word(by_token: Sequence[int], words: Mapping[int, Sequence[str]]) -> Sequence[int]:
    """Repeat each multiword token's value for all its words."""
    if not words:
        return tuple(by_token)
    by_word = list(by_token)
    for place in sorted(words, reverse=True):
        by_word[place : place + 1] = by_word[place : place + 1] * len(words[place])
    return tuple(by_word)


def conllu_texts(annotated: Iterable[tuple[Sentence, Annotation]], layout: Sequence[str] = COLUMNS) -> Iterator[str]:
    """Yield each annotated sentence as CoNLL-U, for a file whose last sentence had that `layout`.

    Wherever the columns change, the next sentence says so in a comment.
    """
    for sentence, annotation in annotated:
        text = sentence.with_columns(annotation)
        if sentence.layout != layout and sentence.comment(LAYOUT_KEY) is None:
            text = f"{layout_comment(sentence.layout)}\n{text}"
        layout = sentence.layout
        yield text


def layout_comment(layout: Sequence[str]) -> str:
    """Return the comment in which CoNLL-U Plus names these columns."""
    return f"# {LAYOUT_KEY} = {' '.join(name.upper() if name in COLUMNS else name for name in layout)}"


def comment_value(lines: Sequence[str], key: str) -> str | None:
    """Return the value of a key among the leading comments, or None if it is not there."""
    for line in lines:
        if not line.startswith("#"):
            break
        name, _, value = line[1:].partition("=")
        if name.strip() == key:
            return value.strip()
    return None


def document_numbers(sentences: Sequence[Sentence]) -> list[int]:
    """Number each sentence's document by `# newdoc`. Without such comments, each is its own."""
    numbers, current, marked = [], -1, False
    for sentence in sentences:
        starts = "newdoc" in sentence.text and any(sentence.comment(key) is not None for key in ("newdoc id", "newdoc"))
        marked = marked or starts
        if starts or not marked:
            current += 1
        numbers.append(current)
    return numbers
