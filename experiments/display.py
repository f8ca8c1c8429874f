"""Progress bars on a terminal, plain lines anywhere else."""

import logging
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_GAP, _NARROWEST = "  ", 14
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # a terminal would obey these


class _Lines(logging.Handler):
    """A log handler that looks up standard error for each line, so that a live display can put it above the bars."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


@cache
def log_to_console() -> None:
    """Print treeshift's log to standard error for the rest of the process, as the commands do."""
    logging.getLogger().setLevel(logging.WARNING)  # Hydra would print every library's HTTP requests
    logger = logging.getLogger("treeshift")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(_Lines(logging.INFO))


@contextmanager
def progress_shown(wanted: bool) -> Iterator[None]:
    """Print treeshift's log inside the block, unless it is shown already. Logging is left as it was found."""
    logger = logging.getLogger("treeshift")
    if not wanted or (logger.isEnabledFor(logging.INFO) and logger.hasHandlers()):
        yield
        return
    level, propagates = logger.level, logger.propagate
    handler = _Lines(logging.INFO)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagates
        logger.setLevel(level)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 run" or "2,100 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def grid_size(trainings: int, evaluations: int) -> str:
    """Return a text with a grid's numbers of training runs and of evaluations of source-only models."""
    scored = f" and {counted(evaluations, 'evaluation')} of a source-only model" if evaluations else ""
    return counted(trainings, "training run") + scored


def file_size(size: float) -> str:
    """Return a number of bytes in kilobytes, megabytes or gigabytes."""
    if size < 1e5:
        return f"{size / 1e3:.1f} kB"
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def bars() -> "Progress":
    """Return progress bars with a description and a `note` each.

    They draw nothing unless standard error is a terminal.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    return Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=50)),
        BarColumn(bar_width=16),
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        disable=not (sys.stderr.isatty() and logging.getLogger("treeshift").isEnabledFor(logging.INFO)),
        transient=True,
        refresh_per_second=4,
    )


class Display:
    """Progress bars that are shown inside a `with` block.

    Disabled ones are never stopped, which would leave a blank line.
    """

    def __init__(self) -> None:
        self._bars = bars()

    def __enter__(self) -> Self:
        if not self._bars.disable:
            self._bars.start()
        return self

    def __exit__(self, *error: Any) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def downloading(self, blocks: Iterable[bytes], name: str, size: int) -> Iterator[bytes]:
        """Yield the blocks of a file, with a bar that follows them."""
        task = self._bars.add_task(name, total=size or None, note=file_size(size))
        for block in blocks:
            self._bars.advance(task, len(block))
            yield block


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns to standard output. No line is wrapped or cut."""
    print("\n".join(table_lines(header, rows)))


def table_lines(header: Sequence[str], rows: Iterable[Sequence[Any]], optional: Sequence[str] = ()) -> list[str]:
    """Return aligned columns, with numbers to the right.

    To fit a terminal, the `optional` columns are first truncated and then left out, from the last.
    """
    from rich.cells import cell_len, set_cell_size

    values = list(rows)
    columns = [[heading, *(_cell(row[number]) for row in values)] for number, heading in enumerate(header)]
    widths = {number: max(map(cell_len, set(column))) for number, column in enumerate(columns)}
    left_out = _fit(widths, header, optional) if sys.stdout.isatty() else []

    def aligned(number: int, width: int) -> list[str]:
        is_numeric, padded = any(isinstance(row[number], int | float) for row in values), {}
        for text in set(columns[number]):
            space = " " * (width - cell_len(text))
            padded[text] = space + text if is_numeric else text + space
            if cell_len(text) > width:
                padded[text] = set_cell_size(text, width - 1) + "…"
        return [padded[text] for text in columns[number]]

    lines = [_GAP.join(cells).rstrip() for cells in zip(*(aligned(*column) for column in widths.items()))]
    return [*lines, *wrapped_list(["Columns that do not fit:", *left_out] if left_out else [], " ")]


def _fit(widths: dict[int, int], header: Sequence[str], optional: Sequence[str]) -> list[str]:
    """Narrow and remove optional columns until the table fits the terminal. Return the headings of those removed."""

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - shutil.get_terminal_size().columns

    numbers, removed = [number for number in widths if header[number] in optional], list[str]()
    for number in sorted(numbers, key=lambda number: -widths[number]):
        narrowest = min(widths[number], max(_NARROWEST, len(header[number])))
        widths[number] = max(narrowest, widths[number] - max(0, excess()))
    while numbers and excess() > 0:
        del widths[number := numbers.pop()]
        removed.insert(0, header[number])
    return removed


def wrapped_list(items: Iterable[str], separator: str) -> list[str]:
    """Return the items on as few lines as fit the terminal. No item is split."""
    width, lines = shutil.get_terminal_size((120, 0)).columns - 4, list[str]()
    for item in items:
        if lines and len(lines[-1] + separator + item) <= width:
            lines[-1] += separator + item
        else:
            lines[-1:] = [*(line + separator.rstrip() for line in lines[-1:]), item]
    return lines


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else _CONTROL.sub(" ", str(value))
