"""The recipe of Striebel et al. 2024 with MiniLM as its encoder, at the baseline and at mu = 0.35."""

from pathlib import Path

from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.filters import matching
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.stats.bootstrap import between_pairs
from treeshift.analysis.study.evidence import Row, gains, judged, verdict

_COMPLETE_FOLDS = "fold<5"


def sides(docs: Path) -> list[list[Condition]]:
    """Return the genres' conditions at the baseline, and those at mu = 0.35 in the same order."""
    conditions = matching(conditions_of(find_runs(docs / "results/striebel2024-minilm").runs), _COMPLETE_FOLDS)
    return [sorted(matching(conditions, f"mu={mu}"), key=lambda each: each["treebank"]) for mu in (0.1, 0.35)]


def claims(docs: Path) -> list[Row]:
    """Judge whether mu raises LAS, and whether it shortens training."""
    both = sides(docs)
    row = judged("mu = 0.35 beats the baseline, in LAS", *gains(*both))
    scores = [[s for each in side for s in sorted(each.scores, key=lambda s: s.columns["fold"])] for side in both]
    lengths = [[score.target.sentences_to_best / 1000 for score in side] for side in scores]
    shorter = between_pairs(lengths[0], lengths[1], are_percent=False)
    claim = "mu = 0.35 reaches its best checkpoint sooner, in thousands of sentences"
    return [
        {"Claim": row["Claim"], "Difference": row["Ours, test"], "Runs": row["Runs"], "Verdict": row["Verdict"]},
        {"Claim": claim, "Difference": str(shorter), "Runs": row["Runs"], "Verdict": verdict(shorter, -1)},
    ]
