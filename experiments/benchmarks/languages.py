"""Accuracy from running text in many languages, with one recipe for all, beside the published pipelines."""

import csv
import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import tee
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.analysis.study.languages import HEADINGS
from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    print_rows,
    timed,
    trained,
    write_lines,
)
from treeshift.parser.errors import TreeshiftError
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
_IN_XLM_R = ("greek", "hungarian", "korean", "tamil", "turkish", "vietnamese")
_RECIPES = {"accurate": tuple(_TREEBANKS), "tuned": _IN_XLM_R, "large": _IN_XLM_R}


def _require_valid(parsed: Path, language: str) -> None:
    """Raise unless UD's own validator passes a file at level 2."""
    validator = Path(sys.executable).with_name("udvalidate")
    done = subprocess.run([validator, "--lang", "ud", "--level", "2", parsed], capture_output=True, text=True)
    if done.returncode:
        raise TreeshiftError(f"The parse of {language} is not valid CoNLL-U:\n{done.stdout}{done.stderr}")


def _from_text(run: Run, language: str, split: str, folder: Path) -> dict[str, float]:
    """Parse all of a split's sentences as one line of text, and score that against the treebank's own file."""
    gold = Path(str(run.record.origins[language].files[split].path))
    text, parsed = write_lines(folder / "text.txt", read(gold), " "), folder / "parsed.conllu"
    timed([*TREESHIFT, "parse", str(run.path), str(text), "--format", "raw", "--threads", "1", "-o", str(parsed)])
    _require_valid(parsed, language)
    return json.loads(subprocess.check_output([*TREESHIFT, "evaluate", gold, parsed, "--json"]))["f1"]


def _rows(options: Namespace, recipe: str, language: str, folder: Path) -> Iterator[Row]:
    name, release = _TREEBANKS[language]
    data = [f"pairing.small.ud={name}", f"pairing.small.release={release}", f"pairing.small.name={language}"]
    settings = ["method=stl_small", "predict=all", f"recipe={recipe}", f"threads={options.threads}"]
    (run,) = trained(["pairing=custom", *data, *settings, f"out_dir={options.keep / 'languages'}"])
    for split in ("dev", "test"):
        from_text = _from_text(run, language, split, folder)
        scores = [*(from_text[measure] for measure in HEADINGS), run.scores[language][split].las]
        minutes = f"{run.record.cost.cpu_seconds / 60:.1f}"
        yield recipe, f"{name.removeprefix('UD_')} {release}", split, *(f"{score:.2f}" for score in scores), minutes


def run(options: Namespace, folder: Path) -> None:
    """Print each treebank's scores on dev and on test, and merge them into languages.csv among the kept files."""
    header = ("recipe", "treebank", "split", *HEADINGS, "las_from_gold_words", "core_minutes")
    parts = {
        f"{recipe}-{language}": partial(_rows, options, recipe, language, folder)
        for recipe, languages in _RECIPES.items()
        for language in languages
    }
    shown, kept = tee(chosen_rows(options, parts))
    print_rows(header, shown)
    path = options.keep / "languages.csv"
    earlier = list(csv.reader(path.read_text("utf-8").splitlines()))[1:] if path.exists() else []
    rows = {tuple(row[:3]): row for row in (*earlier, *kept)}  # by recipe, treebank and split
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows.values()])
