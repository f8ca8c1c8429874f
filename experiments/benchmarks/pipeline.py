"""The accuracy of predict=all on Italian and English tweets, given as one raw tweet a line. Its runs resume."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from treeshift.experiments.benchmarks.harness import Row, chosen_rows, italian_pairing, trained
from treeshift.experiments.benchmarks.raw_text import report, score_rows
from treeshift.parser.errors import SettingsError

_COMMON = ["method=domain_embedding", "predict=all", "threads=1", "save_model=true", "small_size=full"]
_TARGETS = {"italian": ("twittiro", "TWITTIRÒ"), "english": ("tweebank", "Tweebank")}
_LARGE = "mu=0.4 subset=random predict.tokeniser=false"
_SETTINGS = {
    ("tuned", "italian"): "mu=0.15",
    ("tuned", "english"): "mu=0.25 embedding.model=FacebookAI/roberta-base",
    ("large", "italian"): f"{_LARGE} size=3000",
    ("large", "english"): f"{_LARGE} size=6000 embedding.model=FacebookAI/roberta-large",
}


def _pairing(options: Namespace, language: str) -> list[str]:
    """Return the overrides for ISDT with PoSTWITA and TWITTIRÒ, or for EWT with Tweebank."""
    if language == "italian":
        own = [f"+pairing.extra.postwita.train={options.postwita}"] if options.postwita else []
        return [*italian_pairing(options), "+pairing.extra.postwita.ud=postwita", *own]
    if not (folder := options.tweebank):
        raise SettingsError("Give Tweebank v2's folder with --tweebank, or leave out the English parts with --only.")
    return ["pairing=custom", "pairing.large.ud=ewt", f"pairing.small.dir={folder}", "pairing.small.name=tweebank"]


def _rows(options: Namespace, recipe: str, language: str, folder: Path) -> Iterator[Row]:
    settings = [*_COMMON, f"recipe={recipe}", *_SETTINGS[recipe, language].split()]
    (run,) = trained([*_pairing(options, language), *settings, f"out_dir={options.keep / 'pipeline'}"])
    return score_rows(run, *_TARGETS[language], "lines", folder)


def run(options: Namespace, folder: Path) -> None:
    """Print each model's scores on dev and on test, and merge them into tweets.csv among the kept files."""
    parts = {"-".join(key): partial(_rows, options, *key, folder) for key in _SETTINGS}
    report(options.keep / "tweets.csv", chosen_rows(options, parts))
