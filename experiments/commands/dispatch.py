"""From a command line to its handler, which is imported only then, and from errors to messages."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata

from treeshift.experiments.commands.table import COMMANDS
from treeshift.experiments.display import log_to_console
from treeshift.parser.errors import TreeshiftError


def _options(words: list[str]) -> argparse.Namespace:
    root = argparse.ArgumentParser("treeshift", description="To train, use treeshift-train.")
    root.add_argument("--version", action="version", version=metadata.version("treeshift"))
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        parser = commands.add_parser(name, help=command.summary, description=command.summary)
        parser.set_defaults(handler=command.handler)
        for names, options in command.arguments:
            parser.add_argument(*names, **options)
    for length in (2, 1):
        if (name := " ".join(words[:length])) in COMMANDS:
            return commands.choices[name].parse_intermixed_args(words[length:])
    return root.parse_args(words)


def run(arguments: Sequence[str] | None) -> None:
    """Run the command that the arguments name, and turn its errors into a message and an exit status."""
    options = _options(list(sys.argv[1:] if arguments is None else arguments))
    module, _, function = options.handler.partition(".")
    log_to_console()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:  # unwinding removes half-written files
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' words must not crash a terminal that cannot show them
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        getattr(importlib.import_module(f"treeshift.experiments.commands.{module}"), function)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(128 + signal.SIGPIPE)
    except TreeshiftError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or getattr(options, 'output', None) or 'Error'}: {error.strerror or error}.")
