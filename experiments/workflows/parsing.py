"""Setting up a parsing job: its sources, its output, its worker processes and its closing messages."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import torch

from treeshift.experiments import machine
from treeshift.experiments.display import counted
from treeshift.experiments.workflows.parse_progress import ParseProgress
from treeshift.parser.corpus.destinations import FileOutput, Output, StreamOutput
from treeshift.parser.corpus.folder import FolderOutput
from treeshift.parser.corpus.job import ParseJob, ParseTotals
from treeshift.parser.corpus.shards import Shard
from treeshift.parser.corpus.sources import Source, find_sources
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.formats.output import format_suffix, is_plain_file, require_other_than, require_suffix
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.formats.textfile import STDIN
from treeshift.parser.formats.writers import WRITERS
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.storage.manifest import MANIFEST, read_manifest
from treeshift.parser.system.time_left import duration

log = logging.getLogger(__name__)

_OTHER_SUFFIXES = {"ndjson": "jsonl", "json": "jsonl", "htm": "html"}
_MOST_NAMED = 20


def prepare_threads(threads: int | None) -> int:
    """Return the number of cores to use. torch is set to one thread for now, since workers may still be forked."""
    if threads is not None and threads < 1:
        raise SettingsError(f"--threads must be at least 1, got {threads}.")
    machine.keep_freed_memory()
    torch.set_num_threads(1)
    return threads or machine.thread_share(1)


def model_files(*places: str) -> list[Path]:
    """Return the files of the models in these folders or run directories."""
    folders = (folder for place in places for folder in (Path(place), Path(place, "model")))
    return [path for folder in folders if (folder / MANIFEST).exists() for path in _listed(folder)]


def _listed(folder: Path) -> list[Path]:
    return [folder / name for name in (MANIFEST, *read_manifest(folder)["sha256"])]


@dataclass(frozen=True)
class Destination:
    """Where the parses go, and in what format. Without a `path`, that is standard output."""

    path: Path | None
    is_folder: bool
    format: str
    compression: str = ""  # the last suffix of the files in a folder

    @classmethod
    def of(cls, output: str | None, inputs: Sequence[str], form: str | None, compression: str | None) -> "Destination":
        """Read the output options.

        The output is a folder if it ends in a slash, or has no suffix and there are many inputs.
        """
        path = None if output in (None, STDIN) else Path(str(output))
        are_many = len(inputs) > 1 or Path(inputs[0]).is_dir()
        is_new_folder = path is not None and are_many and not path.suffix and not path.exists()
        is_folder = path is not None and (str(output).endswith("/") or path.is_dir() or is_new_folder)
        if compression and not is_folder:
            raise SettingsError(f"--compress is for a folder as output. For a file, end its name in .{compression}.")
        if form is None and path and not is_folder:
            require_suffix(path, [*WRITERS, *_OTHER_SUFFIXES])
            suffix = format_suffix(path)
            form = suffix if suffix in WRITERS else _OTHER_SUFFIXES.get(suffix)
        return cls(path, is_folder, form or "conllu", f".{compression}" if compression else "")


def sources_for(inputs: Sequence[str], destination: Destination, models: Sequence[str]) -> list[Source]:
    """Return the files to parse, or raise if the output would replace one that the command reads."""
    sources = find_sources(inputs, destination.path if destination.is_folder else None)
    require_other_than(destination.path, [*(source.path for source in sources), *model_files(*models)])
    return sources


def parse_sources(
    parser: Parser,
    sources: Sequence[Source],
    destination: Destination,
    *,
    text_format: str | None,
    records: RecordOptions,
    options: ParseOptions,
    shard: Shard,
    skip_bad: bool,
    cores: int,
) -> None:
    """Parse a shard of the sources, and say what was done."""
    gc.freeze()  # or the collector would walk all of torch again and again, and forked workers would copy it
    are_files = all(source.bytes is not None for source in sources)
    live = destination.path is None and not are_files and not _is_redirected_file(sources)
    workers = _workers(parser, sources, cores, live=live, is_folder=destination.is_folder)
    settings = _settings(parser, text_format, records, options, destination.format, skip_bad)
    output = _output(destination, sources, shard, settings)
    reader = replace(parser.reader(text_format, options), records=records)
    is_shown = not live and (destination.path is not None or not sys.stdout.isatty())
    with ParseProgress(shown=is_shown, knows_total=are_files) as progress:
        job = ParseJob(parser, sources, reader, options, WRITERS[destination.format], output, progress, shard, workers)
        tally = replace(job, apart=destination.is_folder, live=live, skip_bad=skip_bad).run()
    if isinstance(output, FolderOutput):
        _sum_up(tally, output, progress.seconds)
    if tally.failures:
        names = ", ".join(source.path for source in list(tally.failures)[:_MOST_NAMED])
        raise TreeshiftError(
            f"{counted(len(tally.failures), 'file')} could not be read: {names}. Fix or move those, and repeat the "
            "command."
        )


def _is_redirected_file(sources: Sequence[Source]) -> bool:
    """Return whether every input is a named file, or standard input redirected from a file."""
    return all(source.bytes is not None or source.path == STDIN for source in sources) and Path("/dev/stdin").is_file()


def _workers(parser: Parser, sources: Sequence[Source], cores: int, *, live: bool, is_folder: bool) -> int:
    """Return how many processes are to parse. Where they would not help, torch gets the cores as threads instead."""
    can_fork = sys.platform == "linux" and all(model.network.device.type == "cpu" for model in parser.models)
    is_short = all(each.bytes is not None for each in sources) and sum(s.size for s in sources) < parser.batch_size
    if live or not can_fork or (is_short and not is_folder):
        torch.set_num_threads(cores)
        return 1
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    for model in parser.models:
        if model.frozen:
            model.transformer()  # loaded before the fork, it is in memory only once
    return cores


def _settings(parser: Parser, *choices: object) -> str:
    """Return a text with the model and options that determine the output, for recognising finished files."""
    assert parser.loading is not None
    loaded = [option for option in parser.loading.options if option[0] not in ("device", "encoder")]
    return repr((metadata.version("treeshift"), [place.contents for place in parser.loading.places], loaded, choices))


def _output(destination: Destination, sources: Sequence[Source], shard: Shard, settings: str) -> Output:
    path, writer = destination.path, WRITERS[destination.format]
    if path and destination.is_folder:
        return FolderOutput(path, sources, f".{destination.format}{destination.compression}", writer, settings)
    if path and is_plain_file(path) and all(source.bytes is not None for source in sources):
        return FileOutput(path, writer, shard, f"{settings} {len(sources) > 1}")
    return StreamOutput(path, writer, shard)


def _sum_up(tally: ParseTotals, output: FolderOutput, seconds: float) -> None:
    parsed = tally.sources - tally.finished_before - len(tally.failures)
    if parsed:
        speed = f"{counted(tally.words, 'word')} in {duration(seconds)}, {tally.words / seconds:,.0f} a second"
        log.info("Parsed %s into %s: %s.", counted(parsed, "file"), output.folder, speed)
    if tally.finished_before:
        log.info("Skipped %s that had been finished.", counted(tally.finished_before, "file"))
    if not tally.sources:
        log.info("This shard has nothing to do.")
    if output.edited:
        count = counted(len(output.edited), "output")
        log.info(
            "Note: someone has changed %s, such as %s. Delete an edited output to have its input parsed again.",
            count,
            output.edited[0],
        )
    for source in output.waiting:
        if source not in tally.failures:
            log.info("%s appears when the other shards have done their shares of it.", output.path(source))
