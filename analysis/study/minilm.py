"""The recipe of Striebel et al. 2024 with MiniLM as its encoder, at the baseline and at mu = 0.35."""

from pathlib import Path

from treeshift.analysis.records.filters import matching
from treeshift.analysis.stats.bootstrap import between_pairs
from treeshift.analysis.study.evidence import Pair, Row, gains, judged, paired_runs, verdict
from treeshift.analysis.study.specified import conditions_in

_COMPLETE_FOLDS = "fold<5"


def pairs(docs: Path) -> list[Pair]:
    """Return each genre's condition at the baseline, with that at mu = 0.35."""
    conditions = matching(conditions_in(docs, "striebel2024-minilm"), _COMPLETE_FOLDS)
    sides = [sorted(matching(conditions, f"mu={mu}"), key=lambda each: each["treebank"]) for mu in (0.1, 0.35)]
    return list(zip(*sides, strict=True))


def claims(docs: Path) -> list[Row]:
    """Judge whether mu raises LAS, and whether it shortens training."""
    genres = pairs(docs)
    row = judged("mu = 0.35 beats the baseline, in LAS", *gains(*zip(*genres)))
    lengths = [[score.target.sentences_to_best / 1000 for score in side] for side in zip(*paired_runs(genres))]
    shorter = between_pairs(lengths[0], lengths[1], are_percent=False)
    claim = "mu = 0.35 reaches its best checkpoint sooner, in thousands of sentences"
    return [
        {"Claim": row["Claim"], "Difference": row["Ours, test"], "Runs": row["Runs"], "Verdict": row["Verdict"]},
        {"Claim": claim, "Difference": str(shorter), "Runs": row["Runs"], "Verdict": verdict(shorter, -1)},
    ]
