"""The best scores without gold tags in Italian and English, and the README's speeds."""

import csv
from pathlib import Path

from treeshift.analysis.stats.comparison import best_of
from treeshift.analysis.study.evidence import Row, las_with_interval
from treeshift.analysis.study.specified import conditions_in

# docs/accuracy.md has the sources of these figures.
_PUBLIC = {
    "twittiro": ("Italian tweets (TWITTIRÒ)", "83.43, UDPipe 2"),
    "tweebank": ("English tweets (Tweebank)", "85.73, MaChAmp"),
}
_TIMED = {
    "swift, quantised": "treeshift `swift`, quantised",
    "accurate": "treeshift `accurate`",
    "UDPipe 1": "UDPipe 1",
}


def tag_free(docs: Path) -> list[Row]:
    """Return for each treebank the run without gold tags that is best on dev."""
    conditions, rows = conditions_in(docs, "raw-text-tweets"), []
    for treebank, (name, theirs) in _PUBLIC.items():
        best = best_of([condition for condition in conditions if condition["treebank"] == treebank])
        encoder = best.record.settings.whole["embedding"]["model"].rpartition("/")[2]
        ours = las_with_interval(max(best.scores, key=lambda score: score.on("dev").las), "test")
        rows.append({"Test LAS": name, "treeshift": ours, "Its encoder": encoder, "Best published": theirs})
    return rows


def speed(docs: Path) -> list[Row]:
    """Return the README's rows on speed."""
    with (docs / "speed.csv").open(encoding="utf-8", newline="") as file:
        found = {row["model"]: row for row in csv.DictReader(file)}
    return [
        {"Model": name, "Words a second": f"{int(found[key]['words_per_second']):,}", "Test LAS": found[key]["las"]}
        for key, name in _TIMED.items()
    ]
