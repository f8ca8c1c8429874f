"""The situations in which a run does not read a setting. Each returns its own description if it holds."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Situation:
    """The facts about a run, such as its method and embedding, that decide which settings have an effect."""

    method: str
    trains_on: str
    heads: int
    datasets: int
    embedding: str
    tags: bool
    characters: bool
    transformer: str | None
    predict: str
    outputs: int
    recipe: str
    schedule: str
    batching: str
    given: frozenset[str]  # the keys that have a value other than null, 0 or false
    sampler_moves: bool  # it follows the progress of training
    whole: bool  # no treebank is cut to a size
    splits: bool  # it draws folds, or splits a file
    own_model: bool  # the transformer is not the pairing's
    in_sweep: bool


Unread = Callable[[Situation], str | None]


def when(holds: Callable[[Situation], object], description: str) -> Unread:
    """Make a rule for when a setting has no effect.

    `description` completes "KEY has no effect with ...", and may name fields in braces.
    """
    return lambda run: description.format_map(vars(run)) if holds(run) else None


def with_set(key: str) -> Unread:
    """Return the rule that a setting has no effect while another key has a value."""
    return when(lambda run: key in run.given, f"{key} set")


def with_schedule(*names: str) -> Unread:
    """Return the rule that a setting has no effect under these learning-rate schedules."""
    return when(lambda run: run.schedule in names, "recipe.schedule={schedule}")


def trained_on(role: str) -> Unread:
    """Return the rule that a setting has no effect if the method trains only on the "large" or the "small" treebank."""
    return when(lambda run: run.trains_on.replace("sources", "large") == role, "method={method}")


def _embedding(holds: Callable[[Situation], object]) -> Unread:
    return when(holds, "embedding={embedding}")


def _open_ended(run: Situation) -> bool:
    if run.schedule == "trapezoid":
        return "recipe.updates" in run.given
    stops = "recipe.updates" in run.given or ("recipe.patience" in run.given and run.schedule == "exponential")
    spaces_evaluations = "recipe.evaluations" in run.given and "recipe.evaluate_every" not in run.given
    return stops and not run.sampler_moves and not spaces_evaluations


def _tunes(run: Situation) -> bool:
    return run.transformer == "finetuned" or bool(run.transformer and "recipe.tuned_layers" in run.given)


NO_LSTM = _embedding(lambda run: run.transformer == "finetuned")
NO_TAGS = _embedding(lambda run: not run.tags)
NO_SPELLING = _embedding(lambda run: not run.characters)
NO_TRANSFORMER = _embedding(lambda run: not run.transformer)
NOT_FROZEN = _embedding(lambda run: run.transformer != "frozen")
NOT_FINETUNED = _embedding(lambda run: not _tunes(run))
THAWED = with_set("recipe.tuned_layers")
TREES_ONLY = when(lambda run: run.outputs == 1, "predict={predict}")
NO_BUCKETS = when(lambda run: run.batching != "buckets", "recipe.batching={batching}")
FIXED_LENGTH = when(lambda run: run.schedule == "trapezoid" and "max_updates" in run.given, "max_updates set")
OPEN_ENDED = when(_open_ended, "recipe={recipe}; to cut it short, set max_updates")
LISTED_FOLDS = when(lambda run: "folds_dir" in run.given, "folds_dir, whose lists name the sentences")
WHOLE = when(lambda run: run.whole, "full treebanks")
SINGLE = when(lambda run: not run.in_sweep, "a single run")
ONE_HEAD = when(lambda run: run.heads == 1, "method={method}, which has one head")
ONE_DATASET = when(lambda run: run.datasets == 1, "method={method}, which trains on one treebank")
NOTHING_RESTS = _embedding(lambda run: not _tunes(run) and run.schedule != "slanted")
NO_SPLIT = when(lambda run: not run.splits, "treebanks that come in train, dev and test")
OWN_MODEL = when(lambda run: run.own_model, "embedding.model set")
TAGS_UNUSED = _embedding(lambda run: run.transformer == "finetuned" and "recipe.grafts" not in run.given)
NO_TEXT = when(lambda run: "unlabelled" not in run.given, "no unlabelled text")
WARM = when(lambda run: "init" in run.given, "init, whose model has its own")
COLD = when(lambda run: "init" not in run.given, "no init")
