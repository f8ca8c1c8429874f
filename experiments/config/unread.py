"""Notices for overrides that a run never reads, so that none is silently without effect."""

from collections.abc import Iterator, Sequence

from treeshift.experiments.runs.spec import RunSpec

_LEXICAL = (
    "embedding.tags embedding.characters recipe.word_dim recipe.embedding_std recipe.sparse_words "
    "recipe.word_lr_factor recipe.lstm_layers recipe.lstm_hidden recipe.embedding_dropout recipe.input_dropout "
    "recipe.recurrent_dropout recipe.forget_bias recipe.word_dropout"
)


def _unread_keys(spec: RunSpec, in_sweep: bool) -> Iterator[tuple[str, dict[str, bool]]]:
    """A circumstance, and for each set of keys whether that circumstance leaves them unread."""
    config, embedding, recipe, method = spec.config, spec.config.embedding, spec.recipe, spec.choices.method
    by_embedding = {
        "embedding.model pairing.bert": not embedding.transformer,
        "recipe.tag_dim": not embedding.tags,
        "recipe.char_dim": not embedding.characters,
        "embedding.layers embedding.pieces recipe.frozen_dim": embedding.transformer != "frozen",
        "recipe.encoder_lr_factor": embedding.transformer != "finetuned",
        _LEXICAL: embedding.transformer == "finetuned",
    }
    by_schedule = {
        "recipe.decay_every": recipe.schedule != "exponential",
        "recipe.warmup": recipe.schedule == "exponential",
        "recipe.decay": recipe.schedule == "slanted",
    }
    whole = all(side.identity["size"] == "full" for side in spec.sides.values())
    yield f"method={method.name}", {"size": method.trains_on == "small", "small_size": method.trains_on == "large"}
    yield f"embedding={embedding.name}", by_embedding
    yield f"recipe.schedule={recipe.schedule}", by_schedule
    yield f"recipe.batching={recipe.batching}", {"recipe.buckets": recipe.batching != "buckets"}
    yield "recipe.evaluate_every set", {"recipe.evaluations": bool(recipe.evaluate_every)}
    yield "max_updates set", {"recipe.epochs": recipe.schedule == "trapezoid" and bool(config.max_updates)}
    yield "folds_dir, whose lists name the sentences", {"pairing.sentences pairing.split_seed": bool(config.folds_dir)}
    open_ended = recipe.updates or (recipe.patience and recipe.schedule == "exponential")
    scheduled = method.sampler or (spec.choices.sampling_weight or {}).get("name") not in (None, "paper", "rounds")
    yield (
        f"recipe={recipe.name}; to cut it short, set max_updates",
        {"recipe.epochs": bool(open_ended and not scheduled)},
    )
    yield "full treebanks", {"subset": whole}
    yield "a single run", {"workers per_gpu fail_fast": not in_sweep}


def unread_overrides(overrides: Sequence[str], spec: RunSpec, *, in_sweep: bool) -> Iterator[str]:
    given = {line.lstrip("+").partition("=")[0] for line in overrides}
    for circumstance, cases in _unread_keys(spec, in_sweep):
        unread = (key for keys, holds in cases.items() if holds for key in keys.split())
        yield from (f"{key} has no effect with {circumstance}." for key in unread if key in given)
    if spec.recipe.name == "striebel2024" and spec.config.embedding.transformer != "finetuned":
        yield "recipe=striebel2024 has rates for embedding=bert; an LSTM learns slowly at them."
