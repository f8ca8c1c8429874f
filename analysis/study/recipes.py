"""The papers' own networks, each trained until it stops."""

from collections.abc import Sequence
from itertools import product

from treeshift.analysis.charts import published
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.study.dakota2021 import NAMES, PaperSetting
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, las_with_interval, minutes, trained_with


def to_their_stop(conditions: Sequence[Condition]) -> list[Row]:
    """Return the scores of the papers' own networks, each trained until its own rule stops it."""
    scores, rows = published.scores(), []
    network = find(
        trained_with(conditions, name="dakota2021"), method="stl_small", treebank="twittiro", embedding="word_pos"
    )
    bert = find(trained_with(conditions, name="striebel2024"), treebank="fiction", sampler="rounds", mu=0.45)
    alone = scores["by_size"]["isdt twittiro word_pos stl_small twittiro"][0]
    points = [
        ("`dakota2021`, TWITTIRÒ alone", network, "dev", alone),
        ("The same", network, "test", scores["test"]["twittiro word_pos stl_small"]),
    ]
    for w, treebank in product((0.1, 0.5, 0.9, None), ("isdt", "twittiro")):
        own = {"method": "mtl_shared", "treebank": treebank, "size": 1000, "w": w}
        if weighted := find(trained_with(conditions, name="dakota2021"), **own):
            name = f"`dakota2021`, ISDT at 1k with TWITTIRÒ, w = {w or 'unset'}: {NAMES[treebank]}"
            points.append((name, weighted, "dev", PaperSetting(treebank, 1000, w=w).theirs()))
    points.append(("`striebel2024`, fiction, mu = 0.45, fold 0", bert, "test", scores["by_mu"]["fiction"][2]))
    for name, condition, split, theirs in points:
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
