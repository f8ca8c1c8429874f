"""The top of an adapted parser's report, which is written for someone who annotates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.drawing import styled
from treeshift.analysis.stats import annotation_errors, parser_errors
from treeshift.analysis.stats.departures import Departure
from treeshift.analysis.views.pages import template
from treeshift.analysis.views.report import image_of
from treeshift.parser.formats.drawing import runs_leftwards, tree_svg
from treeshift.parser.sentence import Sentence, Tree

_MOST_CONFUSIONS, _EXAMPLES, _MOST_CHANGES, _MOST_DEPARTURES, _MOST_VARIATIONS = 5, 2, 6, 8, 20


class RoundPoint(NamedTuple):
    """One round on the test set: its LAS from gold words with the interval, and from raw text."""

    number: int
    trees: int
    las: float
    interval: tuple[float, float]
    raw: float | None


@dataclass(frozen=True, kw_only=True)
class Review:
    """The content of the opening section of `adapt`'s report, for one round."""

    verdict: str
    next_steps: list[tuple[str, str]]  # each with its command, which may be empty
    files: Mapping[Sentence, str]  # where each of the user's trees is
    notes: list[str] = field(default_factory=list)
    rounds: list[RoundPoint] = field(default_factory=list)
    # Trees that the parser never trained on, its parses of them, those of the source's model, and what they are.
    golds: Sequence[Sentence] = ()
    parses: Sequence[Sentence] = ()
    source_parses: Sequence[Sentence] = ()
    scored_on: str = ""
    departures: Mapping[str, list[Departure]] = field(default_factory=dict)  # by source
    judged: Sequence[annotation_errors.Judged] = ()
    judged_by: str = ""
    own_trees: Sequence[Sentence] = ()
    commands: Sequence[str] = ()

    def place(self, sentence: Sentence, word: int) -> str:
        """Return the file and the line of one of the user's words."""
        lines = sentence.text.split("\n")
        below = next(number for number, line in enumerate(lines) if line.startswith(f"{word + 1}\t"))
        return f"{self.files.get(sentence, '?')}, line {sentence.line + below}"


def _drawn(sentence: Sentence, word: int) -> str:
    """Return a tree as SVG, with one word marked. Words without a head in a partial tree get an arc from above."""
    tree = Tree([max(0, head) for head in sentence.heads], sentence.labels)
    tags = sentence.upos if sentence.has_tags("upos") else ()
    svg = tree_svg(sentence.forms, tree, tags=tags, marked=[place == word for place in range(len(sentence))])
    return f'<div class="scroll" dir="{"rtl" if runs_leftwards(sentence.forms) else "ltr"}">{svg}</div>'


def _head_of(sentence: Sentence, word: int) -> str | None:
    return sentence.forms[sentence.heads[word] - 1] if sentence.heads[word] > 0 else None


def _curve(rounds: Sequence[RoundPoint]) -> dict[str, str]:
    with styled():
        figure = Figure((6.8, 3.0), layout="constrained")
        axes = figure.subplots()
        numbers, scores = [each.number for each in rounds], [each.las for each in rounds]
        margins = [[each.las - each.interval[0] for each in rounds], [each.interval[1] - each.las for each in rounds]]
        axes.errorbar(numbers, scores, margins, color=drawing.BLUE, marker="o", capsize=3, label="From gold words")
        if raw := {each.number: each.raw for each in rounds if each.raw is not None}:
            axes.plot(list(raw), list(raw.values()), color=drawing.RED, marker="s", label="From raw text")
        labelled = rounds[:: 1 + len(rounds) // 12]
        axes.set_xticks([each.number for each in labelled], [f"{each.number}\n{each.trees:,}" for each in labelled])
        axes.yaxis.set_major_locator(MaxNLocator(6))
        axes.set(xlabel="Round, and its number of trees", ylabel="Test LAS")
        figure.legend(loc="outside right upper")
        return image_of(figure, "Test LAS in each round")


def review_html(review: Review) -> str:
    """Return the review as a part of a page."""
    confusions = parser_errors.confusions(review.golds, review.parses)
    changes = parser_errors.changes(review.golds, review.source_parses, review.parses) if review.source_parses else []
    gains = [change for change in changes if change.after > change.before][:_MOST_CHANGES]
    losses = [change for change in changes if change.after < change.before][-_MOST_CHANGES:]
    return template("review.html").render(
        review=review,
        curve=_curve(review.rounds) if len(review.rounds) > 1 else None,
        confusions={column: found[:_MOST_CONFUSIONS] for column, found in confusions.items() if found},
        examples=_EXAMPLES,
        changes=gains + losses,
        departures={name: found[:_MOST_DEPARTURES] for name, found in review.departures.items()},
        suspects=annotation_errors.likely_errors(review.judged),
        variations=annotation_errors.variations(review.own_trees)[:_MOST_VARIATIONS],
        drawn=_drawn,
        head_of=_head_of,
    )
