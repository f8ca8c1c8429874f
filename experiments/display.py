"""Progress bars on a terminal, plain lines anywhere else."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from rich.progress import Progress


class _Lines(logging.Handler):
    """This handler looks up standard error for each line, so that a live display can put it above the bars."""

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


def grid_size(settings: int, runs: int) -> str:
    """Return a clause that says how many runs a grid comes to."""
    verb = "makes" if settings == 1 else "make"
    return f"{counted(settings, 'setting')} {verb} {counted(runs, 'distinct run')}"


def file_size(size: float) -> str:
    """Return a number of bytes in megabytes or gigabytes."""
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
    """A display shows its bars inside a `with` block.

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
    """Print aligned columns to standard output, with numbers to the right. No line is wrapped or cut."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    values = list(rows)
    table = Table(box=None, pad_edge=False)
    for number, heading in enumerate(header):
        numeric = any(isinstance(row[number], int | float) for row in values)
        table.add_column(Text(heading), justify="right" if numeric else "left", no_wrap=True)
    for row in values:
        table.add_row(*(Text(_cell(value)) for value in row))
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
