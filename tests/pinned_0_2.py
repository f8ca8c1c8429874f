"""The commands behind tests/release-0.2, which holds what version 0.2.0 (commit 977c627) wrote for them.

That folder is never regenerated. `{data}` and `{encoder}` are as in pinned_0_1. `project/` is a user's own folder, with
a sampler and its config, and `corpus/` is the input of the half-finished output folder `parsed/`.
"""

from pathlib import Path

import pinned_0_1
from pinned_0_1 import ADAPT, ENCODER, INTERRUPTED, SAMPLE, TYPESET, filled

__all__ = ["ADAPT", "ENCODER", "INTERRUPTED", "SAMPLE", "TYPESET", "filled"]

FOLDER = Path(__file__).with_name("release-0.2")
_FAST = [line for line in pinned_0_1.RECIPES["fast"] if line != "w=0.7"]

RECIPES = {
    **pinned_0_1.RECIPES,
    "tuned": [line.replace("=accurate", "=tuned") for line in pinned_0_1.RECIPES["accurate"]],
}
SOURCE_ONLY = [*_FAST, "method=stl_large"]
OWN_SAMPLER = [*_FAST, "sampling_weight=short_first"]
UPDATE = ["--update", "--target", "{data}/chat/train.conllu", "--test", "{data}/chat/test.conllu"]
# Only the first of two shards has run: one output is whole, one is in pieces, and one is not begun.
PARSE = ["--to", "jsonl", "--threads", "1"]
