"""`treeshift parse`: a saved model over a file or a pipe."""

import gc
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import torch

from treeshift.experiments import machine
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output
from treeshift.parser.formats.pauses import with_pauses
from treeshift.parser.formats.provenance import keep_corrections
from treeshift.parser.formats.textfile import STDIN
from treeshift.parser.inference.chunks import chunks
from treeshift.parser.inference.parallel import in_order
from treeshift.parser.inference.stream import ParseOptions
from treeshift.parser.model import Parser
from treeshift.parser.sentence import COLUMNS, Sentence, conllu_texts
from treeshift.parser.storage.manifest import MANIFEST, read_manifest


def prepare_threads(threads: int | None) -> int:
    """Return the number of cores to use. torch stays on one thread, until it is known that nothing will fork."""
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


def parse_file(
    parser: Parser, source: str, text_format: str | None, options: ParseOptions, output: Path | None, cores: int
) -> None:
    """Parse a file or standard input, and write CoNLL-U as it comes."""
    gc.freeze()  # or the collector would walk all of torch again and again, and forked workers would copy it
    path = Path("/dev/stdin" if source == STDIN else source)
    live = not output and path.exists() and not path.is_file()  # someone may be waiting for answers
    if live or not _suits_processes(parser):
        torch.set_num_threads(cores)
        cores = 1

    def work(chunk: list[Sentence], done: int, layout: Sequence[str]) -> bytes:
        return "".join(conllu_texts(parser.annotations(chunk, options, done=done), layout)).encode()

    keep_corrections(output, marked_only=True)
    with open_output(output) as file:
        sentences = parser.read(source, text_format, options, live=live)
        for text in in_order(work, _tasks(with_pauses(sentences) if live else sentences), cores):
            file.write(text)
            if live:
                file.flush()


def _suits_processes(parser: Parser) -> bool:
    """Return whether to parse in forked workers. A transformer gains from threads instead, and a GPU needs neither."""
    networks = [model.network for model in parser.models]
    plain = all(n.device.type == "cpu" and not n.shape.has_transformer for n in networks)
    return plain and sys.platform == "linux"


def _tasks(sentences: Iterable[Sentence | None]) -> Iterator[tuple[list[Sentence], int, Sequence[str]]]:
    """Yield each chunk, with the number of sentences before it and the columns of the last of them."""
    done, layout = 0, cast(Sequence[str], COLUMNS)
    for chunk in chunks(sentences):
        yield chunk, done, layout
        done, layout = done + len(chunk), chunk[-1].layout
