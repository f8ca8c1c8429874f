"""Figures and tables as values, and how each is written."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from treeshift.analysis.records import escaping
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.measures import LABELS
from treeshift.analysis.stats.bootstrap import Difference, holm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Options:
    """These are the user's choices of what figures and tables show."""

    split: str = "dev"  # of the curves; the first paper plots dev
    published: bool = False
    measure: str = "las"
    publication: bool = False

    @property
    def label(self) -> str:
        """Return the name of the measure."""
        return LABELS[self.measure]


class Mean(float):
    """A mean is a score that a table shows with the standard deviation of its runs."""

    condition: Condition
    spread: float | None = None

    @classmethod
    def of(cls, condition: Condition, split: str) -> "Mean":
        """Return a condition's mean on one split."""
        mean = cls(condition.las(split))
        mean.condition = condition
        mean.spread = condition.spread(split)["sd"]
        return mean


def latex_label(stem: str) -> str:
    """Return a file's name as a label that LaTeX accepts."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", stem)


@dataclass
class Artifact:
    """An artifact is a figure or a table."""

    kind: str  # the start of its file names
    subject: str
    heading: str
    notes: list[str]
    rows: list[dict[str, Any]]  # the numbers behind it
    conditions: list[Condition] = field(default_factory=list, kw_only=True)  # those whose scores it shows

    @property
    def title(self) -> str:
        """Return its heading and its subject."""
        return f"{self.heading}: {self.subject}"

    @property
    def caption(self) -> str:
        """Return its title and its notes."""
        return " ".join([self.title + ".", *self.notes])


@dataclass
class Plot(Artifact):
    """A plot has a drawn figure, and a line for each gap in its grid."""

    figure: "Figure"
    missing: list[str] = field(default_factory=list)


@dataclass
class Table(Artifact):
    """In a table, a Difference is shown with its interval, and is marked if it is significant."""

    def __post_init__(self) -> None:
        self.conditions = [
            *self.conditions,
            *(v.condition for row in self.rows for v in row.values() if isinstance(v, Mean)),
        ]
        places = [(row, key) for row in self.rows for key, value in row.items() if isinstance(value, Difference)]
        self.corrected = dict(zip((id(row[key]) for row, key in places), holm([r[k].p for r, k in places])))
        self.columns = [
            key for key in dict.fromkeys(key for row in self.rows for key in row)
            if any(row.get(key) is not None for row in self.rows)
        ]  # fmt: skip
        if any(isinstance(value, Mean) and value.spread is not None for row in self.rows for value in row.values()):
            self.notes = [*self.notes, "±: the standard deviation over seeds and folds."]
        if places:
            self.notes = [
                *self.notes,
                f"Brackets: 95% intervals, uncorrected. *: p < {SIGNIFICANCE} after Holm's correction for the "
                f"{len(places)} comparisons here. With one run on a side, its training noise is not counted.",
            ]

    def text(self) -> list[list[str]]:
        """Return its rows as they are printed."""
        return [[self._text(row.get(key)) for key in self.columns] for row in self.rows]

    def _text(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, Difference):
            return f"{value}*" if self.corrected[id(value)] < SIGNIFICANCE else str(value)
        if isinstance(value, Mean) and value.spread is not None:
            return f"{value:.2f} ± {value.spread:.2f}"
        return f"{value:.2f}" if isinstance(value, float) else str(value)

    def numbers(self) -> list[dict[str, Any]]:
        """Return its rows with a column for each number, for CSV."""
        rows: list[dict[str, Any]] = [{} for _ in self.rows]
        for flat, row in zip(rows, self.rows):
            for key in self.columns:
                value = flat[key] = row.get(key)
                if isinstance(value, Mean):
                    flat |= {key: float(value), f"{key} sd": value.spread}
                if isinstance(value, Difference):
                    flat |= {key: value.difference, f"{key} low": value.low, f"{key} high": value.high}
                    flat |= {f"{key} p": value.p, f"{key} p corrected": self.corrected[id(value)]}
        return rows

    def markdown(self) -> str:
        """Return it as Markdown, with its title and its notes."""

        def line(values: Iterable[str]) -> str:
            return "| " + " | ".join(map(escaping.markdown, values)) + " |"

        rule = "|" + " --- |" * len(self.columns)
        body = [line(self.columns), rule, *map(line, self.text())]
        notes = " ".join(map(escaping.markdown, self.notes))
        return "\n".join([f"## {escaping.markdown(self.title)}", "", *body, "", notes]) + "\n"

    def latex(self, label: str = "", names: Callable[[str], str] = str) -> str:
        """Return it as a LaTeX table. `names` may put the settings into words."""
        numeric = [any(isinstance(row.get(key), float | int | Difference) for row in self.rows) for key in self.columns]

        def line(values: Iterable[str]) -> str:
            return " & ".join(values) + r" \\"

        header = line(escaping.latex(names(column)) for column in self.columns)
        body = [
            line(
                escaping.latex(names(text)).replace("-", "$-$" if number else "-") for text, number in zip(row, numeric)
            )
            for row in self.text()
        ]
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,adjustbox}",
                r"\begin{table*}\centering",
                r"\begin{adjustbox}{max width=\textwidth}",
                r"\begin{tabular}{" + "".join("r" if number else "l" for number in numeric) + "}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{adjustbox}",
                r"\caption{" + escaping.latex(names(self.caption)) + "}",
                r"\label{tab:" + latex_label(label or self.kind) + "}",
                r"\end{table*}",
                "",
            ]
        )
