"""UDPipe 1, spaCy, Stanza and treeshift, trained on TWITTIRÒ's tweets and scored by the official scorer."""

import os
import shutil
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from treeshift.experiments.benchmarks.harness import TREESHIFT, Row, print_rows, timed, trained, treebank_file
from treeshift.experiments.data.catalogue import SPLITS
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.reading import read

PEERS = {"udpipe": "UDPipe 1", "spacy": "spaCy", "stanza": "Stanza"}
_MEASURES = ("Tokens", "Words", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")
_WAYS = {"lines": "a raw tweet a line", "gold": "gold words"}


def peer_command(name: str, python: str, kept: Path) -> list[str]:
    """Return the command that runs one peer in its own environment."""
    return [python, "-P", str(Path(__file__).with_name("peer_pipelines.py")), name, str(kept)]


def train_peer(name: str, python: str, kept: Path) -> float:
    """Train a peer unless that is done, and return its CPU seconds of training."""
    if not (kept / name / "test-gold.conllu").exists():
        with (kept / f"{name}.log").open("a") as log:
            if subprocess.call(
                peer_command(name, python, kept), stdout=log, stderr=log, env=os.environ | {"OMP_NUM_THREADS": "1"}
            ):
                raise TreeshiftError(f"{PEERS[name]} failed; see {log.name}.")
    return sum(float(path.read_text()) for path in (kept / name).glob("*.seconds"))


def _ours(kept: Path) -> float:
    """Train treeshift on the same tweets, write its parses of dev and test, and return its CPU seconds."""
    own, runs = kept / "treeshift", kept.parent / "pipeline"
    settings = ["predict=all", "method=stl_small", "small_size=full", "threads=1", "save_model=true", f"out_dir={runs}"]
    (run,) = trained(settings)
    own.mkdir(exist_ok=True)
    for split in ("dev", "test"):
        gold, text = kept / f"{split}.conllu", own / f"{split}.txt"
        text.write_text("".join(f"{sentence.comment('text')}\n" for sentence in read(gold)), "utf-8")
        for way, source in (("lines", [str(text), "--format", "lines"]), ("gold", [str(gold)])):
            timed([*TREESHIFT, "parse", str(run.path), *source, "-o", str(own / f"{split}-{way}.conllu")])
    return run.record.cost.cpu_seconds


def official(python: str, gold: Path, system: Path) -> dict[str, str]:
    """Return the F1 scores that UD's own scorer gives."""
    table = subprocess.check_output([Path(python).with_name("udeval"), "-v", gold, system], text=True)
    return {row[0].strip(): row[3].strip() for row in (line.split("|") for line in table.splitlines()) if row[3:]}


def peers_folder(options: Namespace) -> Path:
    """Return the folder where the peers are kept, with their data in it."""
    if not Path(options.peers).exists():
        raise SettingsError(f"{options.peers} is missing; `make bench-peers` sets up the peers' environment.")
    kept: Path = options.keep / "peers"
    kept.mkdir(parents=True, exist_ok=True)
    for split in SPLITS:
        shutil.copyfile(treebank_file("twittiro", split), kept / f"{split}.conllu")
    return kept


def run(options: Namespace, folder: Path) -> None:
    """Print each tool's scores, from gold words and from raw tweets."""
    kept = peers_folder(options)
    names = options.only.split(",") if options.only else [*PEERS, "treeshift"]
    if unknown := set(names) - {*PEERS, "treeshift"}:
        raise SettingsError(f"--only takes {', '.join(PEERS)}, treeshift; got {', '.join(unknown)}.")
    seconds = {name: train_peer(name, options.peers, kept) if name in PEERS else _ours(kept) for name in names}

    def rows(way: str) -> Iterator[Row]:
        for name, spent in seconds.items():
            dev, test = (
                official(options.peers, kept / f"{split}.conllu", kept / name / f"{split}-{way}.conllu")
                for split in ("dev", "test")
            )
            yield PEERS.get(name, name), *(test[measure] for measure in _MEASURES), dev["LAS"], f"{spent / 60:.0f}"

    for way, description in _WAYS.items():
        print_rows((f"From {description}", *_MEASURES, "Dev LAS", "Core-minutes"), rows(way))
        print()
