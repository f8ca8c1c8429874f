"""What the benchmarks share: child processes, data files and tables."""

import csv
import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import tee
from pathlib import Path
from typing import Any

from treeshift.analysis.records.runs import Run
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.download import download
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.planning import Planned
from treeshift.experiments.launch.sweeper import open_session
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.reading import read
from treeshift.parser.scoring import universal
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser.spacing import typed

TRAIN = [sys.executable, "-m", "treeshift.experiments.train"]
TREESHIFT = [sys.executable, "-m", "treeshift.experiments.cli"]
Row = Sequence[object]


def print_rows(header: Row, rows: Iterable[Row]) -> None:
    """Print a Markdown table, a row at a time."""
    print("| " + " | ".join(map(str, header)) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_and_merge_rows(path: Path, header: Row, rows: Iterable[Row], *, key_columns: int) -> None:
    """Print a table and add it to a CSV file, where a row replaces any with the same first `key_columns` cells."""
    shown, kept = tee(rows)
    print_rows(header, shown)
    earlier = list(csv.reader(path.read_text("utf-8").splitlines()))[1:] if path.exists() else []
    merged = {tuple(row[:key_columns]): row for row in (*earlier, *kept)}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *merged.values()])


def chosen_rows(options: Namespace, parts: Mapping[str, Callable[[], Iterable[Row]]]) -> Iterable[Row]:
    """Yield the rows of the parts that --only names, or of all."""
    names = options.only.split(",") if options.only else list(parts)
    if unknown := set(names) - parts.keys():
        raise SettingsError(f"--only takes {', '.join(parts)}; got {', '.join(unknown)}.")
    return (row for name in names for row in parts[name]())


def measure(options: Namespace, tool: str, probe: str, **arguments: Any) -> dict[str, Any]:
    """Run one probe of `probes.py` or `supar_probes.py` in a process of its own."""
    script = Path(__file__).with_name("supar_probes.py")
    command = [options.supar, "-P", str(script)] if tool == "supar" else [sys.executable, "-m", f"{__package__}.probes"]
    if not Path(command[0]).exists():
        raise SettingsError(f"{command[0]} is missing; `make bench` sets up SuPar's environment.")
    environment = {**os.environ, "OMP_NUM_THREADS": str(options.threads), "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    command += [probe, json.dumps(arguments, default=str)]
    answer = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise TreeshiftError(f"The {tool} probe {probe} failed:\n{answer.stderr[-2000:]}")
    return json.loads(answer.stdout.splitlines()[-1])


def timed(command: Sequence[str]) -> tuple[float, float]:
    """Return the wall-clock seconds and the peak megabytes of a command that must succeed."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    errors = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise TreeshiftError(f"{' '.join(command)} failed:\n{errors[-2000:]}")
    return time.monotonic() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def planned_run(overrides: Sequence[str]) -> Planned:
    """Return a command's first run without training it. Its treebanks are downloaded if need be."""
    with open_session(overrides) as session:
        session.pairings = Pairings(downloads=True)
        plan = session.plan(sweep=False)
    plan.require_sound()
    return plan.runs[0]


def trained(overrides: Sequence[str]) -> list[Run]:
    """Return a command's runs, after training any that are not done."""
    timed([*TRAIN, *overrides])
    with open_session(overrides) as session:
        return [planned.done for planned in session.plan(sweep=False).runs if planned.done]


def italian_pairing(options: Namespace) -> list[str]:
    """Return the overrides for ISDT from UD 2.6, with TWITTIRÒ."""
    isdt = f"pairing.large.dir={options.isdt}" if options.isdt else "pairing.large.release=2.6"
    return ["pairing=isdt_twittiro", isdt]


def write_lines(path: Path, sentences: Iterable[Sentence], between: str = "\n") -> Path:
    """Write the sentences' text as it was typed, and return the file."""
    texts = ("".join(token.text for token in typed(sentence)).strip() for sentence in sentences)
    path.write_text(between.join(texts) + "\n", "utf-8")
    return path


def write_trees(path: Path, sentences: Iterable[Sentence]) -> Path:
    """Write the sentences as CoNLL-U, and return the file."""
    path.write_text("".join(f"{sentence.text}\n\n" for sentence in sentences), "utf-8")
    return path


def treebank_file(treebank: str, split: str) -> Path:
    """Return the file of a catalogued treebank's split, which is downloaded if it is missing."""
    entry = CATALOGUE[treebank]
    path = data_root(None) / f"ud-treebanks-v{entry.release}" / entry.repository / entry.file_name(split)
    if not path.exists():
        download(entry, entry.release, split, path)
    return path


def plain_copy(folder: Path, treebank: str, split: str, *, first: int | None = None, subtypes: bool = True) -> Path:
    """Write a file that both tools read alike. It has words only, and XPOS in both tag columns for SuPar."""
    lines = []
    for sentence in read(treebank_file(treebank, split))[:first]:
        for n, (form, tag, head, label) in enumerate(zip(sentence.forms, sentence.xpos, *sentence.tree), 1):
            lines.append(f"{n}\t{form}\t_\t{tag}\t{tag}\t_\t{head}\t{label if subtypes else universal(label)}\t_\t_")
        lines.append("")
    path = folder / f"{treebank}-{split}{'' if subtypes else '-universal'}.conllu"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def supar_settings(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recipe's network, rate and batch size under SuPar's names."""
    names = {
        "n_embed": "word_dim",
        "n_pretrained": "word_dim",
        "n_feat_embed": "tag_dim",
        "n_lstm_hidden": "lstm_hidden",
        "n_lstm_layers": "lstm_layers",
        "n_arc_mlp": "arc_dim",
        "n_rel_mlp": "label_dim",
        "embed_dropout": "embedding_dropout",
        "encoder_dropout": "dropout",
        "mlp_dropout": "mlp_dropout",
        "lr": "lr",
        "batch_size": "batch_size",
    }
    return {theirs: recipe[ours] for theirs, ours in names.items()}
