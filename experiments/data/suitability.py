"""Whether a pairing's annotation suits the settings."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from treeshift.analysis.stats.similarity import rank
from treeshift.conf.schema import EmbeddingConfig, PredictConfig
from treeshift.experiments.data.parts import Dataset, Pairing, Part
from treeshift.parser.errors import DataError
from treeshift.parser.scoring.columns import COLUMN_OF, is_annotated_with, known_values
from treeshift.parser.tokeniser.spacing import has_spacing

_FILLED = 0.75  # some treebanks leave punctuation without a tag
_STRANGE_TAGS = 0.3  # the share of the target's words
_SAMPLE = 500  # sentences


def tag_column(embedding: EmbeddingConfig, pairing: Pairing, notices: list[str], *, may_change: bool) -> str | None:
    """Return the column of gold tags to read. UPOS replaces an XPOS that is scarce or differs between treebanks.

    Without `may_change`, as in a warm start, only an XPOS that is scarce gives way.
    """
    column = embedding.tags
    if column is None:
        return None
    filled = {name: min(each.filled[name] for each in pairing.conventions) for name in ("xpos", "upos")}
    if not filled[column] and not filled["upos"]:
        raise DataError(
            f"embedding={embedding.name} needs tags, but not every file has {column.upper()}"
            f"{' or UPOS' if column == 'xpos' else ''}. Use embedding=word_char, word or bert."
        )
    upos_serves = column == "xpos" and filled["upos"] >= _FILLED
    if not filled[column]:
        notices.append("Not every treebank has XPOS tags, so UPOS is used.")
        return "upos"
    if filled[column] < _FILLED:
        outcome = "so UPOS is used" if upos_serves else "which will cost accuracy. Consider embedding=word_char"
        notices.append(f"In one file only {filled[column]:.0%} of the words have an {column.upper()}, {outcome}.")
        return "upos" if upos_serves else column
    share = _share_of_strange_tags(pairing, column)
    if share > _STRANGE_TAGS and upos_serves and may_change:
        notices.append(f"{share:.0%} of the target's words have an XPOS that a source never uses, so UPOS is used.")
        return "upos"
    return column


@lru_cache(maxsize=256)
def _share_of_strange_tags(pairing: Pairing, column: str) -> float:
    *sources, target = pairing.conventions
    return max((target.share_unknown_to(source, column) for source in sources), default=0.0)


def require_shared_tags(pairing: Pairing, column: str) -> None:
    """Raise if a model that never trains on the target would not know its tags."""
    share = _share_of_strange_tags(pairing, column)
    if share > _STRANGE_TAGS:
        raise DataError(
            f"{share:.0%} of the target's words have an {column.upper()} that a source never uses, so a model of the "
            "sources alone could not parse it. Use embedding=word_char, which reads no tags."
        )


def stray_columns(predict: PredictConfig, tasks: Mapping[str, Sequence[Part]]) -> list[str]:
    """Return the columns that some task annotates for a few words only, too few to learn from."""
    columns = [COLUMN_OF[name] for name in predict.outputs if name in COLUMN_OF]
    return [column for column in columns if any(_is_stray(tuple(parts), column) for parts in tasks.values())]


@lru_cache(maxsize=256)
def _is_stray(parts: tuple[Part, ...], column: str) -> bool:
    train = [sentence for part in parts for sentence in part.train]
    if is_annotated_with(train, column):
        return False
    return any(value not in (None, "_") for sentence in train for value in known_values(sentence, column))


def output_notices(predict: PredictConfig, datasets: Sequence[Dataset]) -> list[str]:
    """Return notices on the output columns that a treebank does not annotate. The last treebank is the target."""
    notices, target = [], datasets[-1].name
    for column in (COLUMN_OF[name] for name in predict.outputs if name in COLUMN_OF):
        shares, name = {dataset.name: _known(dataset, column) for dataset in datasets}, column.upper()
        lender = next((dataset for dataset, share in shares.items() if share), None)
        if lender is None:
            notices.append(f"Too few training sentences have {name}, so the output leaves that column as it finds it.")
        elif not shares[target]:
            notices.append(f"{target} has too little {name} to learn from, so its output has {lender}'s kind.")
        elif shares[target] < _FILLED:
            notices.append(f"{shares[target]:.0%} of {target}'s words have {name}; all get one, learned from those.")
    if unspaced := [dataset.name for dataset in datasets if predict.tokeniser and not _spaced(dataset)]:
        notices.append(
            f"Neither `# text` nor SpaceAfter shows how {' or '.join(unspaced)} was typed, so the tokeniser learns "
            "from guessed spacing: punctuation touches its word."
        )
    return notices


@lru_cache(maxsize=256)
def _known(dataset: Dataset, column: str) -> float:
    train = dataset.whole.train
    if not is_annotated_with(train, column):
        return 0.0
    values = [value for sentence in train[:: 1 + len(train) // _SAMPLE] for value in known_values(sentence, column)]
    return max(1, len(values) - values.count(None)) / len(values)


@lru_cache(maxsize=64)
def _spaced(dataset: Dataset) -> bool:
    return has_spacing(dataset.whole.train)


@lru_cache(maxsize=64)
def nearest_source(pairing: Pairing) -> str:
    """Return the domain whose text is most like that of the target's training sentences. No annotation is read."""
    *others, target = pairing.datasets.values()
    sources = {part.name: part.train for dataset in others for part in dataset.parts if part.train and part.dev}
    return rank(target.whole.train, sources, "characters")[1][0][0] if sources else target.name
