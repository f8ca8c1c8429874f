"""The commands behind tests/release-0.1, which holds what version 0.1.0 (commit 3128e6b) wrote for them.

That folder is never regenerated. `{data}` is the sample with every column, as `typeset` writes it, and `{encoder}`
is the small random transformer in tests/release1.
"""

from pathlib import Path

FOLDER = Path(__file__).with_name("release-0.1")
ENCODER = Path(__file__).with_name("release1") / "encoder"


def _recipe(**values):
    return [f"recipe.{key}={value}" for key, value in values.items()]


_MACHINE = ["threads=1", "device=cpu", "precision=fp32"]
_CUT = ["size=60", "small_size=40", "pairing.small_eval_cap=30", *_MACHINE]
SAMPLE = ["pairing=sample", *_CUT]
TYPESET = [
    "pairing=custom",
    *("pairing.large.dir={data}/prose", "pairing.large.name=prose"),
    *("pairing.small.dir={data}/chat", "pairing.small.name=chat"),
    *_CUT,
]
_SCORERS = _recipe(arc_dim=16, label_dim=4)
_LSTM = [*_recipe(lstm_hidden=16, lstm_layers=1, word_dim=8), *_SCORERS]
_TAGGED = [*_LSTM, "recipe.tag_dim=8"]
_SPELLED = [*_LSTM, *_recipe(char_dim=8, affix_dim=1, tagger_dim=8)]
_SHORT = ["max_updates=60", *_recipe(lr=0.02, batch_size=80)]
_BERT = "embedding.model={encoder}"

RECIPES = {
    "fast": [*SAMPLE, *_TAGGED, *_SHORT, "w=0.7"],
    "dakota2021": [*SAMPLE, "recipe=dakota2021", *_TAGGED, *_SHORT, "recipe.buckets=4"],
    "striebel2024": [*SAMPLE, "recipe=striebel2024", "embedding=bert", _BERT, *_SCORERS, "max_updates=40", "mu=0.4"],
    "compact": [*TYPESET, "predict=all", *_SPELLED, *_SHORT],
    "swift": [*TYPESET, "predict=all", "recipe=swift", *_SPELLED, *_SHORT, "method=stl_large"],
    "accurate": [*TYPESET, "predict=all", "recipe=accurate", _BERT, *_SPELLED, *_SHORT, "recipe.frozen_dim=8"],
    "transformer": [*SAMPLE, "recipe=transformer", _BERT, *_SCORERS, *_SHORT, "recipe.tuned_layers=1"],
}
# One model, scored on two small treebanks of one name.
SOURCE_ONLY = [[*SAMPLE, *_TAGGED, *_SHORT, "method=stl_large", f"pairing.small_eval_cap={cap}"] for cap in (30, 20)]
# Stopped after its second evaluation, at update 8.
INTERRUPTED = [*SAMPLE, *_TAGGED, "w=0.3", "max_updates=16", "recipe.evaluate_every=4"]
ADAPT = [
    *("--source", "{data}/prose", "--target", "{data}/chat/dev.conllu", "--effort", "quick"),
    *(*_SPELLED, "max_updates=20", "pairing.small.folds=3", "workers=1", *_MACHINE),
]


def filled(words, data, encoder=ENCODER):
    return [word.replace("{data}", str(data)).replace("{encoder}", str(encoder)) for word in words]
