"""Accuracy from running text in many languages, with one recipe for all, beside the published pipelines."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from treeshift.analysis.records.runs import Run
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
_MULTILINGUAL = ("method=mtl_shared", "task_schedule=proportional", "predict.tokeniser=false")


def _treebank(key: str, language: str) -> list[str]:
    """Return the overrides that put a language's treebank at `key`, such as pairing.small."""
    name, release = _TREEBANKS[language]
    return [f"{key}.ud={name}", f"{key}.release={release}", f"{key}.name={language}"]


def _run(options: Namespace, recipe: str, *overrides: str) -> Run:
    common = ["pairing=custom", "predict=all", f"threads={options.threads}", f"out_dir={options.keep / 'languages'}"]
    (run,) = trained([*common, f"recipe={recipe}", *overrides])
    return run


def _title(language: str) -> str:
    name, release = _TREEBANKS[language]
    return f"{name.removeprefix('UD_')} {release}"


def _rows(options: Namespace, recipe: str, language: str, folder: Path) -> Iterator[Row]:
    run = _run(options, recipe, "method=stl_small", *_treebank("pairing.small", language))
    return score_rows(run, language, _title(language), "raw", folder)


def _warm_start_rows(options: Namespace, recipe: str, language: str, folder: Path) -> Iterator[Row]:
    """Score a treebank's model that starts from a multi-task model of all six treebanks."""
    target = _treebank("pairing.small", language)
    first, *others = (other for other in _IN_XLM_R if other != language)
    sources = _treebank("pairing.large", first)
    sources += [override for other in others for override in _treebank(f"+pairing.extra.{other}", other)]
    multilingual = _run(options, recipe, *_MULTILINGUAL, *sources, *target)
    run = _run(options, recipe, "method=stl_small", f"init={multilingual.path}", *target)
    return score_rows(run, language, f"{_title(language)}, warm start", "raw", folder)


def run(options: Namespace, folder: Path) -> None:
    """Print each treebank's scores on dev and on test, and merge them into languages.csv among the kept files."""
    parts = {
        f"{recipe}-{language}": partial(_rows, options, recipe, language, folder)
        for recipe, languages in _RECIPES.items()
        for language in languages
    }
    parts["accurate-tamil-warm"] = partial(_warm_start_rows, options, "accurate", "tamil", folder)
    report(options.keep / "languages.csv", chosen_rows(options, parts))
