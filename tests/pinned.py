"""The commands behind tests/release1, which holds what commit 8c863fb gave for them. It is never regenerated."""

from pathlib import Path

FOLDER = Path(__file__).with_name("release1")
_SIZES = {"lstm_hidden": 16, "lstm_layers": 1, "word_dim": 8, "arc_dim": 16, "label_dim": 4}
SMALL = ["pairing=sample", "size=60", "small_size=40", "pairing.small_eval_cap=30", "threads=1", "device=cpu"]
LEXICAL = [*SMALL, *(f"recipe.{key}={size}" for key, size in _SIZES.items())]
BERT = [*SMALL, "embedding=bert", "embedding.model={encoder}", "recipe.arc_dim=16", "recipe.label_dim=4"]
_LEARNING = ["max_updates=60", "recipe.lr=0.02", "recipe.batch_size=80"]

MODELS = {
    "word": [*LEXICAL, *_LEARNING, "embedding=word", "method=stl_large"],
    "word_pos": [*LEXICAL, *_LEARNING, "recipe.tag_dim=8", "method=mtl_unshared"],
    "word_char": [*LEXICAL, *_LEARNING, "recipe.char_dim=8", "embedding=word_char", "method=domain_embedding"],
    "word_pos_char": [*LEXICAL, *_LEARNING, "recipe.tag_dim=8", "recipe.char_dim=8", "embedding=word_pos_char"],
    "word_pos_bert": [
        *LEXICAL,
        *_LEARNING,
        "recipe.tag_dim=8",
        "recipe.frozen_dim=8",
        "embedding=word_pos_bert",
        "embedding.model={encoder}",
    ],
    "bert": [*BERT, *_LEARNING, "recipe.head=machamp", "method=pooled"],
}
# Stopped after its second evaluation, at update 8.
INTERRUPTED = [*LEXICAL, "recipe.tag_dim=8", "loss_weight=dwa", "max_updates=16", "recipe.evaluate_every=4"]


def filled(overrides, **places):
    """With the paths of this checkout, and those in `places`."""
    for key, place in {"encoder": FOLDER / "encoder", **places}.items():
        overrides = [line.replace(f"{{{key}}}", str(place)) for line in overrides]
    return overrides
