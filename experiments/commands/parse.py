"""`treeshift parse`: a saved model over a file or a pipe."""

import gzip
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import torch

from treeshift.experiments import machine
from treeshift.parser.chunks import with_pauses
from treeshift.parser.errors import SettingsError
from treeshift.parser.files import replacing
from treeshift.parser.formats.textfile import STDIN
from treeshift.parser.formats.valid import completed
from treeshift.parser.model import Parser
from treeshift.parser.reading import stream_unparsed
from treeshift.parser.sentence import conllu_texts


def use_threads(threads: int | None) -> None:
    if threads is not None and threads < 1:
        raise SettingsError(f"--threads must be at least 1, got {threads}.")
    machine.keep_freed_memory()
    torch.set_num_threads(threads or machine.thread_share(1))


@contextmanager
def opened(path: Path | None) -> Iterator[Any]:
    """A binary file that is written whole or not at all; or standard output."""
    with ExitStack() as stack:
        output: Any = sys.stdout.buffer
        if path:
            special = path.exists() and not path.is_file()  # such as /dev/null, which must not be replaced
            output = stack.enter_context(
                (path if special else stack.enter_context(replacing(path.resolve()))).open("wb")
            )
            if path.suffix == ".gz":
                output = stack.enter_context(gzip.GzipFile("", "wb", fileobj=output))
        yield output


def run(options: Namespace) -> None:
    use_threads(options.threads)
    choices = {key: getattr(options, key) for key in ("task", "device", "joint", "quantised", "encoder", "others")}
    parser = Parser.load(options.run, **choices)
    with opened(options.output) as output:
        source = Path("/dev/stdin" if options.input == STDIN else options.input)
        live = not options.output and source.exists() and not source.is_file()  # someone may be waiting for answers
        sentences = stream_unparsed(
            options.input,
            options.format,
            tag_column=parser.tag_column,
            live=live,
            tokeniser=parser.tokeniser,
            offsets=options.offsets,
            arcs=options.keep_arcs,
        )
        if parser.tokeniser if options.valid is None else options.valid:
            sentences = map(completed, sentences, count(1))
        wishes = {key: getattr(options, key) for key in ("keep_tags", "keep_arcs", "confidence")}
        annotated = parser.annotations(with_pauses(sentences) if live else sentences, **wishes)
        for text in conllu_texts(annotated):
            output.write(text.encode())
            if live:
                output.flush()
