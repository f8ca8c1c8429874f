"""The `treeshift` program: its commands, and how their errors become messages."""

import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

from treeshift.experiments.commands import (
    adapt,
    cache,
    cancel,
    compare,
    data_check,
    data_corrected,
    data_fetch,
    data_similar,
    diff,
    evaluate,
    export,
    figures,
    init,
    package,
    parse,
    plan,
    plot,
    report,
    rerun,
    rm,
    runs,
    select,
    show,
    status,
    table,
    tune,
)
from treeshift.experiments.display import log_to_console
from treeshift.parser.errors import TreeshiftError

_HELP_OPTIONS = ["-h", "--help"]


class _Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """Run the chosen command. Typer would give a closed pipe the status of an error."""
        try:
            super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
            sys.exit(128 + signal.SIGPIPE)


class _DataCommands(TyperGroup):
    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        """Read `treeshift data isdt` as `treeshift data fetch isdt`."""
        if not args or args[0] not in (*self.commands, *_HELP_OPTIONS):
            args = ["fetch", *args]
        return super().parse_args(context, args)


def _add(group: Typer, *commands: Callable[..., None]) -> None:
    for command in commands:
        group.command(short_help=command.__doc__)(command)  # or the list of commands would cut it short


data_app = Typer(cls=_DataCommands, help="Download treebanks, and check your own files.")
_add(data_app, data_fetch.fetch, data_check.check, data_corrected.corrected, data_similar.similar)

app = Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP_OPTIONS, "max_content_width": 120},
)
_add(app, init.init, plan.plan, tune.tune, adapt.adapt)
_add(app, runs.runs, status.status, show.show, diff.diff, rerun.rerun, rm.rm, cancel.cancel)
_add(app, plot.plot, table.table, figures.figures, report.report, compare.compare, export.export)
_add(app, parse.parse, select.select, evaluate.evaluate, package.package, cache.cache)
app.add_typer(data_app, name="data")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("treeshift"))
        raise Exit


@app.callback()
def _prepare(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """treeshift adapts dependency parsers to a new domain. To train a run or a sweep, use treeshift-train."""
    log_to_console()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:  # unwinding removes half-written files
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' words must not crash a terminal that cannot show them
        sys.stdout.reconfigure(errors="backslashreplace")


def run(arguments: Sequence[str] | None) -> None:
    """Run the command that the arguments name, and turn its errors into a message and an exit status."""
    try:
        app(arguments, prog_name="treeshift")
    except TreeshiftError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'Error'}: {error.strerror or error}.")
