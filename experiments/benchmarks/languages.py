"""Accuracy from running text in many languages, with one recipe for all, beside the published pipelines."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    write_lines,
)
from treeshift.parser.reading import read

_TREEBANKS = {
    "greek": ("UD_Greek-GDT", "2.5"),
    "hungarian": ("UD_Hungarian-Szeged", "2.5"),
    "korean": ("UD_Korean-GSD", "2.5"),
    "tamil": ("UD_Tamil-TTB", "2.5"),
    "turkish": ("UD_Turkish-IMST", "2.5"),
    "vietnamese": ("UD_Vietnamese-VTB", "2.5"),
    "coptic": ("UD_Coptic-Scriptorium", "2.12"),
    "wolof": ("UD_Wolof-WTB", "2.12"),
}
_MEASURES = ("words", "sentences", "upos", "feats", "lemmas", "las")


def _from_text(run: Run, language: str, split: str, folder: Path) -> dict[str, float]:
    """Parse all of a split's sentences as one line of text, and score that against the treebank's own file."""
    gold = Path(str(run.record.origins[language].files[split].path))
    text, parsed = write_lines(folder / "text.txt", read(gold), " "), folder / "parsed.conllu"
    timed([*TREESHIFT, "parse", str(run.path), str(text), "--format", "raw", "--threads", "1", "-o", str(parsed)])
    return json.loads(subprocess.check_output([*TREESHIFT, "evaluate", gold, parsed, "--json"]))["f1"]


def _rows(options: Namespace, language: str, folder: Path) -> Iterator[Row]:
    name, release = _TREEBANKS[language]
    data = [f"pairing.small.ud={name}", f"pairing.small.release={release}", f"pairing.small.name={language}"]
    settings = ["method=stl_small", "predict=all", f"recipe={options.recipe}", f"threads={options.threads}"]
    (run,) = trained(["pairing=custom", *data, *settings, f"out_dir={options.keep / 'languages'}"])
    dev, test = (_from_text(run, language, split, folder) for split in ("dev", "test"))
    gold = run.scores[language]
    yield (
        f"{name.removeprefix('UD_')} {release}",
        *(f"{test[measure]:.2f} ({dev[measure]:.2f})" for measure in _MEASURES),
        f"{gold.test.las:.2f} ({gold.dev.las:.2f})",
        f"{run.record.cost.cpu_seconds / 60:.1f}",
    )


def run(options: Namespace, folder: Path) -> None:
    """Print each treebank's scores on test, with those on dev in parentheses."""
    header = ("Treebank", "Words", "Sentences", "UPOS", "FEATS", "Lemmas", "LAS", "LAS from gold words", "Core-minutes")
    print_rows(header, chosen_rows(options, {name: partial(_rows, options, name, folder) for name in _TREEBANKS}))
