"""Parsing a corpus: what records, folders and Python cost beside plain lines; cores; kills and shards; and spaCy."""

import gzip
import io
import json
import os
import random
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    treebank_file,
    write_lines,
)
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read

_TWEETS = ["predict=all", "method=stl_small", "small_size=full", "threads=1", "save_model=true"]
_RECORD_WORDS, _RECORDS_A_FILE, _KILLS, _SHARDS = 7, 100, 10, 4
_PIPE = """
import sys
from treeshift.parser import Parser
parser = Parser.load(sys.argv[1], quantised=True)
with open(sys.argv[2], encoding="utf-8") as lines:
    for _ in parser.pipe((line.rstrip("\\n") for line in lines), "lines"):
        pass
"""


def _write_records(path: Path, texts: Sequence[str]) -> Path:
    records = ({"id": 10**18 + number, "user": f"u{number % 997}", "text": text} for number, text in enumerate(texts))
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path


def _side_by_side(commands: Sequence[Sequence[object]]) -> list[tuple[float, float]]:
    """Run commands at once on one core, so that all meet the same machine. Return their CPU seconds and peak MB."""
    core = {max(os.sched_getaffinity(0))}
    processes = []
    for command in commands:
        processes.append(subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL))
        os.sched_setaffinity(processes[-1].pid, core)
    costs = []
    for process in processes:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise TreeshiftError(f"{process.args!r} failed.")
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    return costs


def _outputs(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file() and ".treeshift" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def _bytes_in(folder: Path) -> int:
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # the job may have moved it
                total += 0 if name.endswith((".json", ".partial")) else Path(place, name).stat().st_size
    return total


class Bench:
    """The corpus benchmark. Each public method yields the rows of one part."""

    def __init__(self, options: Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        tweets = [sentence for split in ("dev", "test") for sentence in read(treebank_file("postwita", split))]
        sentences = [*tweets, *read(treebank_file("partut", "train"))]
        self.texts = write_lines(folder / "texts", sentences).read_text("utf-8").splitlines()

    def _model(self, recipe: str) -> str:
        return str(trained([*_TWEETS, f"recipe={recipe}", f"out_dir={self.options.keep / 'pipeline'}"])[0].path)

    def _parse(self, recipe: str = "swift") -> list[str]:
        return [*TREESHIFT, "parse", self._model(recipe), "--quantised"]

    def _lines(self, name: str, count: int) -> Path:
        (self.folder / name).write_text("".join(f"{text}\n" for text in islice(cycle(self.texts), count)), "utf-8")
        return self.folder / name

    def records(self) -> Iterator[Row]:
        """Compare the same short texts as lines, as records, in small files and through `Parser.pipe`."""
        words, count, folder = " ".join(self.texts).split(), self.options.records, self.folder
        starts = random.Random(0).choices(range(len(words) - _RECORD_WORDS), k=count)
        texts = [" ".join(words[start : start + _RECORD_WORDS]) for start in starts]
        (folder / "lines.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
        (folder / "files").mkdir()
        for first in range(0, count, _RECORDS_A_FILE):
            _write_records(folder / "files" / f"{first}.jsonl", texts[first : first + _RECORDS_A_FILE])
        whole, tenth = _write_records(folder / "all.jsonl", texts), _write_records(folder / "tenth.jsonl", texts[::10])
        del texts, starts
        parse = [*self._parse(), "--threads", "1"]
        as_records = [*parse, "--no-split", "--to", "jsonl"]
        lines, records, files, pipe, few = _side_by_side(
            [
                [*parse, folder / "lines.txt", "--format", "lines", "-o", folder / "lines.conllu"],
                [*as_records, whole, "-o", folder / "parsed.jsonl"],
                [*as_records, folder / "files", "-o", folder / "parsed"],
                [sys.executable, "-c", _PIPE, self._model("swift"), folder / "lines.txt"],
                [*as_records, tenth, "-o", folder / "few.jsonl"],
            ]
        )
        with (folder / "lines.conllu").open(encoding="utf-8") as rows:
            total = sum(row.partition("\t")[0].isdigit() for row in rows)
        ways = {
            f"{count:,} records, from JSONL to JSONL": records,
            f"the same in {count // _RECORDS_A_FILE:,} files": files,
            "the same through `Parser.pipe`": pipe,
        }
        for name, (seconds, _) in ways.items():
            speeds = f"{total / seconds:,.0f}", f"{total / lines[0]:,.0f}"
            yield f"Words/s: {name}, against lines to CoNLL-U", *speeds, f"{lines[0] / seconds:.2f}x"
        yield (
            "Peak MB for those records, against a tenth",
            f"{records[1]:.0f}",
            f"{few[1]:.0f}",
            f"{records[1] / few[1]:.2f}x",
        )

    def cores(self) -> Iterator[Row]:
        """Time the whole command on two cores and on one, in the order one, two, two, one."""
        for recipe, count in (("swift", 100_000), ("accurate", 3_000)):
            text, seconds = self._lines("cores.txt", count), {1: 0.0, 2: 0.0}
            command = [*self._parse(recipe), str(text), "--format", "lines", "-o", str(self.folder / "out.conllu")]
            for threads in (1, 2, 2, 1):
                seconds[threads] += timed([*command, "--threads", str(threads)])[0] / 2
            name = f"Seconds for {count:,} sentences with `{recipe}`: two cores against one"
            yield name, f"{seconds[2]:.1f}", f"{seconds[1]:.1f}", f"{seconds[1] / seconds[2]:.2f}x"

    def kills(self) -> Iterator[Row]:
        """Compare a job that is killed at random, and one in shards, with an undisturbed one."""
        corpus, draw = self.folder / "corpus", random.Random(0)
        corpus.mkdir()
        _write_records(corpus / "posts.jsonl", list(islice(cycle(self.texts), 20_000)))
        (corpus / "book.txt.gz").write_bytes(gzip.compress("\n".join(self.texts * 3).encode()))
        for number in range(1000):
            (corpus / f"{number}.txt").write_text(" ".join(draw.sample(self.texts, 8)), "utf-8")
        command = [*self._parse(), str(corpus), "--confidence", "--threads", "2", "-o"]
        timed([*command, str(self.folder / "whole")])
        wanted = _outputs(self.folder / "whole")
        killed, total = 0, sum(map(len, wanted.values()))
        for moment in sorted(draw.uniform(0, 0.95 * total) for _ in range(_KILLS)):  # in bytes written
            process = subprocess.Popen([*command, str(self.folder / "killed")], stderr=subprocess.DEVNULL)
            least = max(moment, _bytes_in(self.folder / "killed") + 1)
            while process.poll() is None and _bytes_in(self.folder / "killed") < least:
                time.sleep(draw.uniform(0, 0.1))
            process.kill()
            killed += process.wait() == -signal.SIGKILL
            if not _outputs(self.folder / "killed").items() <= wanted.items():
                raise TreeshiftError("A killed job has left a file that is not whole.")
        before_last = len(_outputs(self.folder / "killed"))
        timed([*command, str(self.folder / "killed")])
        shards = [
            subprocess.Popen(
                [*command, str(self.folder / "shards"), "--shard", f"{number + 1}/{_SHARDS}"], stderr=subprocess.DEVNULL
            )
            for number in range(_SHARDS)
        ]
        if any([shard.wait() for shard in shards]):  # noqa: C419  (all are waited for)
            raise TreeshiftError("A shard failed.")
        jobs = {
            f"after {killed} kills, which left {before_last:,} finished": "killed",
            f"from {_SHARDS} shards at once": "shards",
        }
        for name, output in jobs.items():
            found = _outputs(self.folder / output)
            same = len(found.items() & wanted.items())
            yield (
                f"Files with an undisturbed job's bytes, {name}",
                f"{same:,} of {len(found):,}",
                f"{len(wanted):,}",
                "",
            )

    def spacy(self) -> Iterator[Row]:
        """Time `nlp.pipe` with our component, and with spaCy's default CPU pipeline. They take turns."""
        import spacy
        import torch
        from spacy.cli import convert, init_config
        from spacy.cli.train import train

        torch.set_num_threads(1)
        paths = {}
        for split in ("train", "dev"):
            convert(file := treebank_file("twittiro", split), self.folder, file_type="spacy", converter="conllu")
            paths[f"paths.{split}"] = str(self.folder / f"{file.stem}.spacy")
        parts = ["tagger", "morphologizer", "trainable_lemmatizer", "parser"]
        init_config(lang="it", pipeline=parts, optimize="efficiency").to_disk(self.folder / "config.cfg")
        briefly = {"training.max_steps": 200}  # more training would not change its speed
        with redirect_stdout(io.StringIO()):
            train(self.folder / "config.cfg", self.folder, overrides=paths | briefly)
        theirs, ours = spacy.load(self.folder / "model-last"), spacy.blank("it")
        ours.add_pipe("treeshift", config={"model": self._model("swift"), "format": "lines"})
        words = sum(map(len, theirs.tokenizer.pipe(self.texts)))
        seconds: dict[object, list[float]] = {ours: [], theirs: []}
        for _ in range(self.options.repeats + 1):
            for pipeline in (ours, theirs):
                started = time.process_time()
                deque(pipeline.pipe(self.texts), 0)
                seconds[pipeline].append(time.process_time() - started)
        own, other = (words / median(seconds[pipeline][1:]) for pipeline in (ours, theirs))
        name = "Tokens/s in `nlp.pipe`: `swift` in float32, against spaCy's pipeline"
        yield name, f"{own:,.0f}", f"{other:,.0f}", f"{own / other:.2f}x"


def run(options: Namespace, folder: Path) -> None:
    """Print each measure beside its reference."""
    bench = Bench(options, folder)
    parts = {"records": bench.records, "cores": bench.cores, "kills": bench.kills, "spacy": bench.spacy}
    print_rows(("Measure", "Result", "Reference", "Ratio"), chosen_rows(options, parts))
