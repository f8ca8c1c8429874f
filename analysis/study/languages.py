"""Accuracy from running text in eight languages, from the scores that the `languages` benchmark has written."""

import csv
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


def _measured(docs: Path, recipe: str, split: str) -> dict[str, dict[str, str]]:
    with (docs / "languages.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["recipe"] == recipe and row["split"] == split]
    return {row["treebank"]: row for row in rows}


def frozen_scores(docs: Path) -> list[Row]:
    """Return the table of `accurate`."""
    return _scores(docs, "accurate")


def tuned_scores(docs: Path) -> list[Row]:
    """Return the table of `tuned`."""
    return _scores(docs, "tuned")


def large_scores(docs: Path) -> list[Row]:
    """Return the table of `large`."""
    return _scores(docs, "large")


def _scores(docs: Path, recipe: str) -> list[Row]:
    """Return a recipe's scores for each treebank on test, with those on dev in parentheses."""
    dev, rows = _measured(docs, recipe, "dev"), []
    for treebank, test in _measured(docs, recipe, "test").items():
        row = {"Treebank": treebank}
        row |= {heading: f"{test[key]} ({dev[treebank][key]})" for key, heading in _COLUMNS.items()}
        row["Core-minutes"] = test["core_minutes"]
        if treebank in _TRANKIT:
            row["Trankit's LAS: base; large"] = "{:.2f}; {:.2f}".format(*_TRANKIT[treebank])
        rows.append(row)
    return rows


def beside_trankit(docs: Path) -> list[Row]:
    """Return the mean test LAS over the six treebanks that Trankit has scores for."""

    def ours(recipe: str) -> list[float]:
        test = _measured(docs, recipe, "test")
        return [float(test[treebank]["las"]) for treebank in _TRANKIT]

    base, large = zip(*_TRANKIT.values())
    systems = {
        "treeshift `accurate`, with XLM-R base frozen": ours("accurate"),
        "treeshift `tuned`, with XLM-R base fine-tuned": ours("tuned"),
        "Trankit base, with adapters": base,
        "Trankit large, with adapters": large,
    }
    return [{"System": name, "Mean test LAS": f"{fmean(las):.2f}"} for name, las in systems.items()]
