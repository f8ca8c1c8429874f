"""What threads cost beside other work, and how time and memory grow with odd input and with many treebanks."""

import resource
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from treeshift.experiments.benchmarks.harness import (
    TRAIN,
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    treebank_file,
    write_lines,
    write_trees,
)
from treeshift.parser import Parser
from treeshift.parser.reading import read

_TWEETS = ["predict=all", "method=stl_small", "small_size=300", "recipe.evaluations=1"]
_NETWORKS = {
    "compact": ["max_updates=150"],
    "a BiLSTM of 400": ["max_updates=30", "recipe.lstm_hidden=400", "recipe.lstm_layers=3"],
}
_ODD_TEXT = {"letters": "ab", "flags": "\U0001f1ee\U0001f1f9", "combining marks": "\u0301\u0323"}
_LONG = 90_000  # characters


@contextmanager
def _two_busy_processes() -> Iterator[None]:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def _cpu_seconds(command: Sequence[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _row(name: str, found: float, reference: float) -> Row:
    return name, f"{found:,.1f}", f"{reference:,.1f}", f"{found / reference:.2f}x"


class Bench:
    """The benchmark of threads and unusual input. Each public method yields the rows of one part."""

    def __init__(self, options: Namespace, folder: Path) -> None:
        self.repeats, self.folder = options.repeats, folder

    @cached_property
    def models(self) -> dict[str, Path]:
        """Return a model of each network. Training them fills the caches, so that no measured run pays for that."""
        common = [*_TWEETS, "threads=1", f"out_dir={self.folder}"]
        return {name: trained([*common, *network])[0].path for name, network in _NETWORKS.items()}

    def _training(self, network: str, *overrides: str) -> list[str]:
        return [*TRAIN, *_TWEETS, *_NETWORKS[network], *overrides, f"out_dir={mkdtemp(dir=self.folder)}"]

    def threads(self) -> Iterator[Row]:
        """Compare the default threads with one thread, beside two busy processes."""
        text = write_lines(self.folder / "text", read(treebank_file("twittiro", "train")))
        for network, model in self.models.items():
            parse = [*TREESHIFT, "parse", str(model), str(text), "--format", "lines"]
            rounds = []
            with _two_busy_processes():
                for _ in range(self.repeats):
                    training = [self._training(network), self._training(network, "threads=1")]
                    rounds.append([_cpu_seconds(command) for command in (*training, parse, [*parse, "--threads", "1"])])
            seconds = [median(each) for each in zip(*rounds)]
            yield _row(f"CPU seconds to train {network}: default threads against one", *seconds[:2])
            yield _row("The same, to parse", *seconds[2:])

    def odd_text(self) -> Iterator[Row]:
        """Compare one very long token with a tenth of it."""
        parser = Parser.load(self.models["compact"])

        def milliseconds(text: str) -> float:
            started = time.process_time()
            list(parser.annotate(text))
            return 1000 * (time.process_time() - started)

        for name, pair in _ODD_TEXT.items():
            texts = ["a" + pair * (length // 2) for length in (_LONG, _LONG // 10)]
            times = [median(milliseconds(text) for _ in range(self.repeats)) for text in texts]
            yield _row(f"Milliseconds to parse {_LONG:,} {name} without a space, against a tenth", *times)

    def long_token(self) -> Iterator[Row]:
        """Compare training on one very long token with training on none."""
        seconds = []
        for word in ("ab" * 15_000, "ab"):
            trees = write_trees(self.folder / "train.conllu", read(treebank_file("twittiro", "train"))[:100])
            with trees.open("a") as file:
                file.write(f"1\t{word}\t{word[::-1]}\tX\tX\t_\t0\troot\t_\t_\n\n")
            seconds.append(_cpu_seconds(self._training("compact", f"pairing.small.train={trees}", "threads=1")))
        yield _row("CPU seconds to train with a token of 30,000 letters, against without", *seconds)

    def treebanks(self) -> Iterator[Row]:
        """Compare the memory for the same sentences, as forty treebanks and as five."""
        sentences, megabytes = read(treebank_file("partut", "train")), []
        for count in (40, 5):
            roles = ["pairing.large", "pairing.small", *(f"+pairing.extra.part{n}" for n in range(count - 2))]
            files = [write_trees(self.folder / f"{n}-of-{count}.conllu", sentences[n::count]) for n in range(count)]
            pairing = ["pairing=custom", *(f"{role}.file={file}" for role, file in zip(roles, files))]
            settings = ["predict=all", "method=domain_embedding", "max_updates=60", "threads=1", "save_model=true"]
            megabytes.append(timed([*TRAIN, *pairing, *settings, f"out_dir={self.folder}"])[1])
        yield _row("Peak MB to train on the same sentences as forty treebanks, against five", *megabytes)


def run(options: Namespace, folder: Path) -> None:
    """Print each cost beside its reference."""
    bench = Bench(options, folder)
    parts = {
        "threads": bench.threads,
        "odd-text": bench.odd_text,
        "long-token": bench.long_token,
        "treebanks": bench.treebanks,
    }
    print_rows(("Measure", "Result", "Reference", "Ratio"), chosen_rows(options, parts))
