"""Whether a pairing's annotation suits the settings."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from treeshift.analysis.stats.similarity import rank
from treeshift.experiments.config.schema import EmbeddingConfig, PredictConfig
from treeshift.experiments.data.parts import Pairing, Side
from treeshift.parser.columns import COLUMN_OF, known_values
from treeshift.parser.errors import DataError
from treeshift.parser.tokeniser.spacing import has_spacing
from treeshift.parser.universal import RELATIONS

_FILLED = 0.75  # some treebanks leave punctuation without a tag
_STRANGE_TAGS, _OWN_SUBTYPES = 0.3, 0.05  # shares of the words
_SAMPLE = 500  # sentences


def tag_column(embedding: EmbeddingConfig, pairing: Pairing, notices: list[str]) -> str | None:
    column, filled = embedding.tags, pairing.filled
    if column is None:
        return None
    if not filled[column] and not filled["upos"]:
        raise DataError(
            f"embedding={embedding.name} needs tags, but not every file has {column.upper()}"
            f"{' or UPOS' if column == 'xpos' else ''}. Use embedding=word_char, word or bert."
        )
    if not filled[column]:
        notices.append("Not every treebank has XPOS tags, so UPOS is used.")
        column = "upos"
    elif filled[column] < _FILLED:
        better = column == "xpos" and filled["upos"] >= _FILLED
        outcome = "so UPOS is used" if better else "which will cost accuracy. Consider embedding=word_char"
        notices.append(f"In one file only {filled[column]:.0%} of the words have an {column.upper()}, {outcome}.")
        column = "upos" if better else column
    if {"large", "small"} <= pairing.sides.keys():
        large, small = pairing.sides["large"], pairing.sides["small"]
        if (share := _strange_tags(large, small, column)) > _STRANGE_TAGS:
            remedy = "embedding.tags=upos" if column == "xpos" and filled["upos"] else "embedding=word_char"
            notices.append(
                f"Warning: {share:.0%} of {small.name}'s words have an {column.upper()} that {large.name} never uses, "
                f"so little will carry over. Try {remedy}."
            )
    return column


@lru_cache(maxsize=64)
def _strange_tags(large: Side, small: Side, column: str) -> float:
    train = large.whole.train
    known = {tag for sentence in train[:: 1 + len(train) // _SAMPLE] for tag in sentence.tags(column)}
    tags = [tag for sentence in small.whole.dev or small.whole.train for tag in sentence.tags(column)]
    return sum(tag not in known for tag in tags) / len(tags)


def subtype_notices(sides: Iterable[Side]) -> list[str]:
    return [notice for side in sides if (notice := _subtype_notice(side))]


@lru_cache(maxsize=64)
def _subtype_notice(side: Side) -> str | None:
    labels = [label for sentence in side.whole.dev[:_SAMPLE] for label in sentence.labels]
    own = [label for label in labels if ":" in label and label.partition(":")[0] not in RELATIONS]
    if len(own) <= _OWN_SUBTYPES * len(labels):
        return None
    return (
        f"{side.name} has labels such as {own[0]}, of which LAS counts only the part before the colon. "
        "To choose checkpoints by whole labels, set recipe.select_by=las_subtypes."
    )


def output_notices(predict: PredictConfig, sides: Sequence[Side]) -> list[str]:
    """What the output will hold where the treebanks lack something. The target is the last side."""
    notices, target = [], sides[-1].name
    for column in (COLUMN_OF[name] for name in predict.outputs if name in COLUMN_OF):
        shares, name = {side.name: _known(side, column) for side in sides}, column.upper()
        lender = next((side for side, share in shares.items() if share), None)
        if lender is None:
            notices.append(f"No training sentence has {name}, so the output leaves that column as it finds it.")
        elif not shares[target]:
            notices.append(f"{target} has no {name}, so its output has {lender}'s kind, which is not scored.")
        elif shares[target] < _FILLED:
            notices.append(f"{shares[target]:.0%} of {target}'s words have {name}; all get one, learned from those.")
    if unspaced := [side.name for side in sides if predict.tokeniser and not _spaced(side)]:
        notices.append(
            f"Neither `# text` nor SpaceAfter shows how {' or '.join(unspaced)} was typed, so the tokeniser learns "
            "from guessed spacing: punctuation touches its word."
        )
    return notices


@lru_cache(maxsize=256)
def _known(side: Side, column: str) -> float:
    def share(step: int) -> float:
        values = [value for sentence in train[::step] for value in known_values(sentence, column)]
        return 1 - values.count(None) / max(1, len(values))

    train = side.whole.train
    return share(1 + len(train) // _SAMPLE) or share(1)


@lru_cache(maxsize=64)
def _spaced(side: Side) -> bool:
    return has_spacing(side.whole.train)


@lru_cache(maxsize=64)
def nearest_source(pairing: Pairing) -> str:
    """The domain whose text is most like that of the target's training sentences. No annotation is read."""
    *others, target = pairing.sides.values()
    sources = {part.name: part.train for side in others for part in side.parts if part.train and part.dev}
    return rank(target.whole.train, sources, "characters")[1][0][0] if sources else target.name
