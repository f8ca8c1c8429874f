"""Accuracy from running text in many languages, with one recipe for all, beside the published pipelines."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from treeshift.experiments.benchmarks.harness import Row, chosen_rows, trained
from treeshift.experiments.benchmarks.raw_text import report, score_rows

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


def _rows(options: Namespace, recipe: str, language: str, folder: Path) -> Iterator[Row]:
    name, release = _TREEBANKS[language]
    data = [f"pairing.small.ud={name}", f"pairing.small.release={release}", f"pairing.small.name={language}"]
    settings = ["method=stl_small", "predict=all", f"recipe={recipe}", f"threads={options.threads}"]
    (run,) = trained(["pairing=custom", *data, *settings, f"out_dir={options.keep / 'languages'}"])
    return score_rows(run, language, f"{name.removeprefix('UD_')} {release}", "raw", folder)


def run(options: Namespace, folder: Path) -> None:
    """Print each treebank's scores on dev and on test, and merge them into languages.csv among the kept files."""
    parts = {
        f"{recipe}-{language}": partial(_rows, options, recipe, language, folder)
        for recipe, languages in _RECIPES.items()
        for language in languages
    }
    report(options.keep / "languages.csv", chosen_rows(options, parts))
