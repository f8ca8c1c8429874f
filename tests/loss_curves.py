"""Recorded loss curves, which guard against training changing by accident.

When a change means to move them, renew them with `python tests/loss_curves.py`.
"""

import json
import tempfile
from pathlib import Path

import pytest
from pinned import BERT, LEXICAL, filled
from support import rows, sweep

RECORDED = Path(__file__).with_suffix(".json")
TOLERANCE = 1e-3  # relative. SSE4, AVX2 and AVX-512 agree on these losses to five digits
_SHORT = ["max_updates=12", "recipe.evaluate_every=2", "precision=fp32"]
CURVES = {
    "fast": [*LEXICAL, *_SHORT, "embedding=word_pos_char", "w=0.7"],
    "dakota2021": [*LEXICAL, *_SHORT, "recipe=dakota2021", "recipe.buckets=4", "recipe.lr=0.02", "method=mtl_unshared"],
    "transformer": [
        *BERT,
        *_SHORT,
        "recipe=striebel2024",
        "recipe.lr=0.1",
        "recipe.frozen_updates=4",
        "recipe.updates=12",
        "mu=0.4",
    ],
}


def assert_follows(run, curve):
    history = rows(run / "history.csv")
    for column, expected in curve.items():
        found = [float(row[column] or 0) for row in history]  # blank where a task had no batch
        assert found == pytest.approx([value or 0 for value in expected], rel=TOLERANCE), column


def _measured(overrides):
    with tempfile.TemporaryDirectory() as folder:
        (run,) = sweep(folder, *filled(overrides))
        history = rows(run / "history.csv")
    return {key: [float(row[key] or 0) for row in history] for key in history[0] if key.startswith("loss/")}


if __name__ == "__main__":
    RECORDED.write_text(json.dumps({name: _measured(overrides) for name, overrides in CURVES.items()}, indent=1) + "\n")
