"""Accuracy from raw text, from the scores that the `languages` and `pipeline` benchmarks have written."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from treeshift.analysis.study.evidence import Row

HEADINGS = {  # of the measures that are reported from raw text
    "words": "Words",
    "sentences": "Sentences",
    "upos": "UPOS",
    "feats": "FEATS",
    "lemmas": "Lemmas",
    "las": "LAS",
}
_COLUMNS = HEADINGS | {"las_from_gold_words": "LAS from gold words"}
# Test LAS of the base and the large model, as Nguyen et al. 2021 publish it.
_TRANKIT = {
    "Greek-GDT 2.5": (92.80, 93.87),
    "Hungarian-Szeged 2.5": (85.70, 87.78),
    "Korean-GSD 2.5": (85.77, 87.22),
    "Tamil-TTB 2.5": (63.67, 67.66),
    "Turkish-IMST 2.5": (70.75, 73.14),
    "Vietnamese-VTB 2.5": (64.76, 65.37),
}


def _measured(path: Path, recipe: str, split: str) -> dict[str, dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["recipe"] == recipe and row["split"] == split]
    return {row["treebank"]: row for row in sorted(rows, key=lambda row: row["treebank"])}


def _scores(path: Path, recipe: str) -> Iterator[dict[str, str]]:
    """Yield a recipe's scores for each treebank on test, with those on dev in parentheses."""
    dev = _measured(path, recipe, "dev")
    for treebank, test in _measured(path, recipe, "test").items():
        scores = {heading: test[key] and f"{test[key]} ({dev[treebank][key]})" for key, heading in _COLUMNS.items()}
        yield {"Treebank": treebank, **scores, "Core-minutes": test["core_minutes"]}


def language_scores(docs: Path, recipe: str) -> list[Row]:
    """Return a recipe's scores from running text, beside Trankit's."""
    theirs = {treebank: "{:.2f}; {:.2f}".format(*las) for treebank, las in _TRANKIT.items()}
    rows = sorted(_scores(docs / "languages.csv", recipe), key=lambda row: row["Treebank"] not in theirs)
    return [row | {"Trankit's LAS: base; large": theirs.get(row["Treebank"], "")} for row in rows]


def tweet_scores(docs: Path) -> list[Row]:
    """Return the scores from one raw tweet a line, where no sentences are left to find."""
    return [
        {"Recipe": f"`{recipe}`"} | {heading: cell for heading, cell in row.items() if heading != "Sentences"}
        for recipe in ("tuned", "large")
        for row in _scores(docs / "tweets.csv", recipe)
    ]


def beside_trankit(docs: Path) -> list[Row]:
    """Return the mean test LAS over the six treebanks that Trankit has scores for."""

    def ours(recipe: str) -> list[float]:
        test = _measured(docs / "languages.csv", recipe, "test")
        return [float(test[treebank]["las"]) for treebank in _TRANKIT]

    base, large = zip(*_TRANKIT.values())
    systems = {
        "treeshift `accurate`, with XLM-R base frozen": ours("accurate"),
        "treeshift `tuned`, with XLM-R base fine-tuned": ours("tuned"),
        "treeshift `large`, with XLM-R large fine-tuned": ours("large"),
        "Trankit base, with adapters": base,
        "Trankit large, with adapters": large,
    }
    return [{"System": name, "Mean test LAS": f"{fmean(las):.2f}"} for name, las in systems.items()]
