"""Rough costs of runs that have not been trained, from their arithmetic."""

from treeshift.experiments.runs.spec import RunSpec

_LABELS, _CLASSES = 45, 200
_BASE_ENCODER = 85e6  # multiplying parameters of a base-sized transformer
_BASE_ENCODER_FILE = 440e6
_PIECES_PER_WORD = 1.35
_EFFICIENCY = 0.55  # of the machine's rate on large products
_USUAL_SLANTED_UPDATES = 1400  # where the second paper's runs stop
_PREDICTION_BYTES_PER_WORD = 75


def multiplications(spec: RunSpec) -> float:
    """Per word, in one forward pass."""
    recipe = spec.recipe
    assert recipe.lstm_layers and recipe.lstm_hidden and recipe.arc_dim and recipe.label_dim
    hidden, width = recipe.lstm_hidden, 2 * recipe.lstm_hidden
    inputs = recipe.word_dim + recipe.tag_dim * bool(spec.tag_column) + (recipe.lstm_layers - 1) * width
    if spec.config.embedding.characters:
        inputs += recipe.char_dim + recipe.affix_dim
    encoder: float = 8 * hidden * (inputs + recipe.lstm_layers * hidden)
    if spec.config.embedding.transformer == "finetuned":
        encoder, width = _BASE_ENCODER * _PIECES_PER_WORD, 768
    roles = 2 * width * (recipe.arc_dim + recipe.label_dim)
    taggers = (len(spec.config.predict.outputs) - 1) * recipe.tagger_dim * (width + _CLASSES)
    return encoder + roles + taggers + recipe.arc_dim**2 + _LABELS * recipe.label_dim**2


def _words_seen(spec: RunSpec) -> float:
    recipe, words = spec.recipe, sum(part.words for part in spec.parts)
    assert recipe.batch_size and recipe.epochs
    per_update = {
        "words": recipe.batch_size,
        "sentences": recipe.batch_size * words / sum(len(part.train) for part in spec.parts),
        "buckets": words / (recipe.buckets * len(spec.tasks)),
    }[recipe.batching]
    limit = spec.config.max_updates
    if recipe.schedule == "trapezoid":
        return (limit or recipe.updates or 0) * per_update or recipe.epochs * words
    usual = _USUAL_SLANTED_UPDATES * per_update if recipe.schedule == "slanted" else 1.5 * recipe.epochs * words
    return min(usual, limit * per_update) if limit else usual


def core_seconds(spec: RunSpec, matrix_rate: float) -> float:
    """Training is three passes' worth, of two operations for each multiplication."""
    return 6 * multiplications(spec) * _words_seen(spec) / (_EFFICIENCY * matrix_rate)


def disk_bytes(spec: RunSpec, *, with_model: bool) -> float:
    sentences = sum(len(target.part.dev) + len(target.part.test) for target in spec.targets)
    size = 30e3 + 20 * sentences * _PREDICTION_BYTES_PER_WORD
    if with_model:
        rows = min(20_000, sum(part.words for part in spec.parts) / 12)
        weights = 4 * (multiplications(spec) + rows * spec.recipe.word_dim)
        finetuned = spec.config.embedding.transformer == "finetuned"
        size += (_BASE_ENCODER_FILE if finetuned else weights) * len({t.selected_on for t in spec.targets})
    return size
