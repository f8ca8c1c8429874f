"""Figures and tables as values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from treeshift.analysis.charts import escaping
from treeshift.analysis.charts.caveats import repeats
from treeshift.analysis.charts.names import Names
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.measures import label_of
from treeshift.analysis.stats.bootstrap import Difference, holm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANCE = 0.05
Row = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """The user's choices for all figures and tables."""

    split: str = "dev"  # of the built-in curves; the first paper plots dev
    published: bool = False
    measure: str = "las"
    publication: bool = False

    @property
    def label(self) -> str:
        """Return the name of the measure."""
        return label_of(self.measure)

    @property
    def names(self) -> Names:
        """Return the display names of the built-in figures."""
        return Names(in_words=self.publication)


class Mean(float):
    """A score that a table shows with the standard deviation of its runs, and in bold if it is the best."""

    condition: Condition | None = None
    spread: float | None = None
    is_best = False
    detail: tuple[tuple[str, Any], ...] = ()  # the settings that were chosen for it

    @classmethod
    def of(cls, condition: Condition, split: str) -> "Mean":
        """Return a condition's mean on one split."""
        mean = cls(condition.mean(split))
        mean.condition, mean.spread = condition, condition.spread(split)["sd"]
        return mean


def mark_best(values: Iterable[Any], *, lowest: bool = False) -> None:
    """Mark the best of several means, with any that look the same when they are rounded."""
    means = [value for value in values if isinstance(value, Mean)]
    best = (min if lowest else max)((round(mean, 2) for mean in means), default=None)
    for mean in means if len(means) > 1 else ():
        mean.is_best = round(mean, 2) == best


@dataclass(frozen=True)
class Value:
    """A setting's value in a table cell. CSV shows the raw value, and other formats show its display name."""

    column: str
    value: Any


@dataclass
class Artifact:
    """A figure or a table."""

    heading: str
    subject: str
    notes: list[str]
    rows: list[Row]  # the numbers behind it
    conditions: list[Condition] = field(default_factory=list, kw_only=True)  # those whose scores it shows
    missing: list[str] = field(default_factory=list, kw_only=True)  # a line for each gap in its grid
    own_caption: str | None = field(default=None, kw_only=True)
    own_names: dict[str, str] = field(default_factory=dict, kw_only=True)

    def names(self, *, in_words: bool) -> Names:
        """Return the figure or table's display names."""
        return Names(self.own_names, in_words)

    def title(self, names: Names) -> str:
        """Return the user's caption, or else its heading and its subject."""
        return self.own_caption or names.text(": ".join(filter(None, (self.heading, self.subject))))

    def caption(self, names: Names) -> str:
        """Return the figure or table's title and its notes."""
        title = self.title(names).strip()
        return " ".join([title if title.endswith((".", "?", "!")) else f"{title}.", *map(names.text, self.notes)])

    def numbers(self) -> list[Row]:
        """Return the figure or table's rows for CSV."""
        return self.rows


@dataclass
class Plot(Artifact):
    """A drawn figure."""

    figure: "Figure"


@dataclass
class Table(Artifact):
    """A table of results. A `Difference` cell is shown with its interval, and is starred if it is significant.

    headings: the settings that a column stands for, and the text after those, by the column's key in `rows`.
    """

    headings: dict[str, tuple[list[tuple[str, Any]], str]] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        cells = [value for row in self.rows for value in row.values()]
        means = [value for value in cells if isinstance(value, Mean)]
        self.conditions = [*self.conditions, *filter(None, (mean.condition for mean in means))]
        tested = [value for value in cells if isinstance(value, Difference) and value.p == value.p]
        self._corrected = dict(zip(map(id, tested), holm([value.p for value in tested])))
        keys = dict.fromkeys(key for row in self.rows for key in row)
        self.columns = [key for key in keys if any(row.get(key) is not None for row in self.rows)]
        self.notes = list(self.notes)
        if spread_over := repeats(filter(None, (mean.condition for mean in means))):
            self.notes.append(f"±: the standard deviation over {spread_over}.")
        if tested:
            corrected = f" after Holm's correction for {len(tested)} comparisons" if len(tested) > 1 else ""
            self.notes.append(f"Brackets: 95% intervals. *: p < {SIGNIFICANCE}{corrected}.")
        if any(1 in value.runs for value in tested):
            self.notes.append("Where a side has one run, the variance between seeds is not counted.")

    def header(self, names: Names) -> list[str]:
        """Return the column headings as they are printed."""

        def heading(key: str) -> str:
            if key in self.headings:
                settings, suffix = self.headings[key]
                return " ".join(filter(None, (names.settings(settings), names.own.get(suffix, suffix))))
            is_setting = any(isinstance(row.get(key), Value) for row in self.rows)
            return names.column(key) if is_setting else names.text(key)

        return list(map(heading, self.columns))

    def text(self, value: Any, names: Names) -> str:
        """Return a cell as it is printed."""
        if isinstance(value, Value):
            return "–" if value.value is None else names.value(value.column, value.value)
        if isinstance(value, Difference):
            return f"{value}*" if self._corrected.get(id(value), 1) < SIGNIFICANCE else str(value)
        if isinstance(value, Mean):
            spread = "" if value.spread is None else f" ± {value.spread:.2f}"
            chosen = ", ".join(names.value(*setting) for setting in value.detail)
            return f"{value:.2f}{spread}" + (f" ({chosen})" if chosen else "")
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else names.text(str(value))

    def numbers(self) -> list[Row]:
        """Return the table's rows with a column for each number, for CSV."""
        rows: list[Row] = [{} for _ in self.rows]
        for key in self.columns:
            cells = [self._numbers(row.get(key)) for row in self.rows]
            suffixes = dict.fromkeys(suffix for cell in cells for suffix in cell)
            for flat, cell in zip(rows, cells):
                flat |= {f"{key} {suffix}".strip(): cell.get(suffix) for suffix in suffixes}
        return rows

    def _numbers(self, value: Any) -> Row:
        if isinstance(value, Mean):
            return {"": float(value), "sd": value.spread, **dict(value.detail)}
        if isinstance(value, Difference):
            interval = {"": value.difference, "low": value.low, "high": value.high}
            return interval | {"p": value.p, "p corrected": self._corrected.get(id(value))}
        return {"": value.value if isinstance(value, Value) else value}

    def markdown_rows(self, names: Names) -> str:
        """Return the table's header and rows as Markdown."""

        def cell(value: Any) -> str:
            text = escaping.markdown(self.text(value, names))
            return f"**{text}**" if isinstance(value, Mean) and value.is_best else text

        lines = [map(escaping.markdown, self.header(names)), ["---"] * len(self.columns)]
        lines += [[cell(row.get(key)) for key in self.columns] for row in self.rows]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def markdown(self, names: Names) -> str:
        """Return the table as Markdown, with its title and its notes."""
        notes = " ".join(escaping.markdown(names.text(note)) for note in self.notes)
        return f"## {escaping.markdown(self.title(names))}\n\n{self.markdown_rows(names)}\n{notes}\n"
