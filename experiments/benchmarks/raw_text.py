"""Scoring a run from raw text, for the benchmarks of accuracy in many languages and on tweets."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.analysis.study.languages import HEADINGS
from treeshift.experiments.benchmarks.harness import TREESHIFT, Row, print_and_merge_rows, timed, write_lines
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read

_HEADER = ("recipe", "treebank", "split", *HEADINGS, "las_from_gold_words", "core_minutes")


def _require_valid(parsed: Path, treebank: str) -> None:
    """Raise unless UD's own validator passes a file at level 2."""
    validator = Path(sys.executable).with_name("udvalidate")
    done = subprocess.run([validator, "--lang", "ud", "--level", "2", parsed], capture_output=True, text=True)
    if done.returncode:
        raise TreeshiftError(f"The parse of {treebank} is not valid CoNLL-U:\n{done.stdout}{done.stderr}")


def _from_text(run: Run, treebank: str, split: str, form: str, folder: Path) -> dict[str, float]:
    """Parse a split's text, and score that against the treebank's own file."""
    gold = Path(str(run.record.origins[treebank].files[split].path))
    text = write_lines(folder / "text.txt", read(gold), "\n" if form == "lines" else " ")
    parsed, options = folder / "parsed.conllu", ["--format", form, "--task", treebank, "--threads", "1"]
    timed([*TREESHIFT, "parse", str(run.path), str(text), *options, "-o", str(parsed)])
    _require_valid(parsed, treebank)
    return json.loads(subprocess.check_output([*TREESHIFT, "evaluate", gold, parsed, "--json"]))["f1"]


def score_rows(run: Run, treebank: str, title: str, form: str, folder: Path) -> Iterator[Row]:
    """Yield a run's scores on dev and on test. `form` is "raw" for running text, or "lines" for a sentence a line.

    A run without a tokeniser has only its score from gold words.
    """
    settings, minutes = run.record.settings.whole, f"{run.record.cost.cpu_seconds / 60:.1f}"
    for split in ("dev", "test"):
        from_words, cells = run.scores[treebank][split], [""] * len(HEADINGS)
        if settings["predict"]["tokeniser"]:
            from_text = _from_text(run, treebank, split, form, folder)
            annotated = {"sentences", *from_words} if form == "raw" else from_words.keys() - {"sentences"}
            cells = [f"{from_text[measure]:.2f}" if measure in annotated else "" for measure in HEADINGS]
        yield settings["recipe"]["name"], title, split, *cells, f"{from_words.las:.2f}", minutes


def report(path: Path, rows: Iterable[Row]) -> None:
    """Print rows of scores, and merge them into a CSV file by recipe, treebank and split."""
    print_and_merge_rows(path, _HEADER, rows, key_columns=3)
