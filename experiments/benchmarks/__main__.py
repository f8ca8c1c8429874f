"""python -m treeshift.experiments.benchmarks NAME. Each prints a Markdown table; run them on a quiet machine."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from treeshift.experiments import machine
from treeshift.parser.errors import TreeshiftError

_NAMES = {
    "speed": "training and parsing speed and memory, beside SuPar",
    "training": "whole runs beside an earlier release, and the accuracy of bfloat16 (long)",
    "accuracy": "time to 77.5 dev LAS, beside SuPar, and the quantised mode's loss (long)",
    "pipeline": "accuracy from raw text, on Italian and English (long)",
    "languages": "accuracy from running text, in eight more languages (long)",
    "words": "the tokeniser alone, in languages whose words are hard to find",
    "peers": "accuracy from raw tweets, beside UDPipe 1, spaCy and Stanza trained on the same ones (long)",
    "throughput": "raw text in and CoNLL-U out, beside those peers",
    "corpus": "records, folders, Parser.pipe, two cores, kills, shards and the spaCy component (long)",
    "gpu": "every recipe on a GPU, with resuming and a load on the CPU",
    "adaptation": "adapt on eight pairs, against trees that it never saw (long)",
    "annotation": "updates, annotation errors and select (long)",
    "sweeps": "launching, status, plan and figures for grids of thousands of runs",
    "costs": "threads beside other work, very long tokens, and many treebanks",
    "kills": "a real sweep, killed at random, against an undisturbed one",
    "tuning": "the search for w, on the published curves",
    "selection": "the selection bias of the score that adapt reports, by simulation",
    "discovery": "the domains that pairing.discover finds in EWT + GUM, against their genres",
    "coverage": "how often the intervals hold the truth, by simulation",
    "draws": "the same coverage in real runs, on disjoint draws of 300 trees (long)",
}


def main() -> None:
    """Run the benchmark that the command line names, in a scratch folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=_NAMES, help="; ".join(f"{k}: {v}" for k, v in _NAMES.items()))
    parser.add_argument("--supar", default=".venv-supar/bin/python", help="the Python of SuPar's own environment")
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the Python of the other peers' environment")
    parser.add_argument("--against", default="udpipe,spacy", help="the peers to time, for `throughput`; or stanza")
    parser.add_argument("--baseline", default=".venv-baseline/bin/python", help="the Python of an earlier release")
    parser.add_argument("--keep", type=Path, default=Path("bench"), help="where long benchmarks keep their models")
    parser.add_argument("--isdt", help="a folder with ISDT from UD 2.6, for `pipeline`; by default it is downloaded")
    parser.add_argument("--tweebank", help="a folder with Tweebank v2, for `pipeline`")
    parser.add_argument("--postwita", help="a file of PoSTWITA's training trees, for `pipeline`; by default UD's")
    parser.add_argument("--chinese", help="a folder with Chinese-GSD, for `words`; by default that of UD 2.5")
    parser.add_argument("--records", type=int, default=1_000_000, help="the number of records for `corpus`")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", help="comma-separated parts of the benchmark")
    parser.add_argument("--model", type=Path, help="a trained recipe=dakota2021 run, for `accuracy`")
    options = parser.parse_args()
    print(f"{machine.processor()}, {machine.cores()} cores, {options.threads} thread(s) a run\n", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="treeshift-bench-") as folder:
            importlib.import_module(f"{__package__}.{options.name}").run(options, Path(folder))
    except TreeshiftError as error:
        sys.exit(str(error))


main()
