"""`treeshift parse`: a saved model over a file or a pipe."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import cast

import torch

from treeshift.experiments import machine
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output, require_other_than
from treeshift.parser.formats.pauses import with_pauses
from treeshift.parser.formats.provenance import as_model_labelled, keep_corrections
from treeshift.parser.formats.textfile import STDIN
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.chunks import chunks
from treeshift.parser.inference.parallel import in_order
from treeshift.parser.model import Parser
from treeshift.parser.reading import stream_unparsed
from treeshift.parser.sentence import COLUMNS, Sentence, conllu_texts
from treeshift.parser.storage.manifest import MANIFEST, read_manifest


def use_threads(threads: int | None) -> int:
    """Let torch use so many threads, or by default this machine's share, and return their number."""
    if threads is not None and threads < 1:
        raise SettingsError(f"--threads must be at least 1, got {threads}.")
    machine.keep_freed_memory()
    torch.set_num_threads(threads or machine.thread_share(1))
    return torch.get_num_threads()


def model_files(*places: str) -> list[Path]:
    """Return the files of the models in these folders or run directories."""
    folders = (folder for place in places for folder in (Path(place), Path(place, "model")))
    return [path for folder in folders if (folder / MANIFEST).exists() for path in _listed(folder)]


def _listed(folder: Path) -> list[Path]:
    return [folder / name for name in (MANIFEST, *read_manifest(folder)["sha256"])]


def run(options: Namespace) -> None:
    """Parse the input, and write CoNLL-U as it comes."""
    require_other_than(options.output, [options.input, *model_files(options.run, *options.others)])
    cores = use_threads(options.threads)
    torch.set_num_threads(1)  # until it is known that nothing will fork
    choices = {
        key: getattr(options, key) for key in ("task", "device", "joint", "quantised", "encoder", "others", "any_tags")
    }
    parser = Parser.load(options.run, **choices)
    gc.freeze()  # or the collector would walk all of torch again and again, and forked workers would copy it
    keep_corrections(options.output, marked_only=True)
    with open_output(options.output) as output:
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
            for_parsing=True,
        )
        if parser.tokeniser if options.valid is None else options.valid:
            sentences = map(completed, sentences, count(1))
        wishes = {key: getattr(options, key) for key in ("keep_tags", "keep_arcs", "confidence")}
        if live or not _suits_processes(parser):
            torch.set_num_threads(cores)
            cores = 1

        def work(chunk: list[Sentence], done: int, layout: Sequence[str]) -> bytes:
            parsed = parser.annotations(map(as_model_labelled, chunk), done=done, **wishes)
            return "".join(conllu_texts(parsed, layout)).encode()

        for text in in_order(work, _tasks(with_pauses(sentences) if live else sentences), cores):
            output.write(text)
            if live:
                output.flush()


def _suits_processes(parser: Parser) -> bool:
    """Return whether to parse in forked workers. A transformer gains from threads instead, and a GPU needs neither."""
    networks = [each.network for each in (parser, *parser.others)]
    plain = all(n.device.type == "cpu" and not n.shape.has_transformer for n in networks)
    return plain and sys.platform == "linux"


def _tasks(sentences: Iterable[Sentence | None]) -> Iterator[tuple[list[Sentence], int, Sequence[str]]]:
    """Yield each chunk, with the number of sentences before it and the columns of the last of them."""
    done, layout = 0, cast(Sequence[str], COLUMNS)
    for chunk in chunks(sentences):
        yield chunk, done, layout
        done, layout = done + len(chunk), chunk[-1].layout
