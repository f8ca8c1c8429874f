"""The papers' own networks, each trained until it stops."""

from collections.abc import Sequence

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, las_with_interval, minutes, trained_with
from treeshift.analysis.views import published


def to_their_stop(conditions: Sequence[Condition]) -> list[Row]:
    """Return the scores of the papers' own networks, each trained until its own rule stops it."""
    scores, rows = published.scores(), []
    network = find(
        trained_with(conditions, name="dakota2021"), method="stl_small", treebank="twittiro", embedding="word_pos"
    )
    bert = find(trained_with(conditions, name="striebel2024"), treebank="fiction", sampler="rounds", mu=0.45)
    for name, condition, split, theirs in (
        (
            "`dakota2021`, TWITTIRÒ alone",
            network,
            "dev",
            scores["by_size"]["isdt twittiro word_pos stl_small twittiro"][0],
        ),
        ("The same", network, "test", scores["test"]["twittiro word_pos stl_small"]),
        ("`striebel2024`, fiction, mu = 0.45, fold 0", bert, "test", scores["by_mu"]["fiction"][2]),
    ):
        ours = las_with_interval(condition.scores[0], split) if condition else NOT_RUN
        rows.append(
            {
                "Run": name,
                "Split": split,
                "Published": f"{theirs:.2f}",
                "Ours": ours,
                "Core-minutes": minutes(condition),
            }
        )
    return rows
