"""The data of `adapt`: read, checked and ranked."""

import logging
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from treeshift.analysis.stats.similarity import rank
from treeshift.experiments.config.requests import Request
from treeshift.experiments.config.schema import Config, TreebankConfig
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.locating import UNSPLIT, short_name
from treeshift.experiments.data.sample import SIZES
from treeshift.experiments.data.texts import Allowed
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.errors import DataError
from treeshift.parser.formats.guessing import is_annotated, open_text, records_by_name
from treeshift.parser.formats.problems import Problem, describe
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.formats.textfile import encoding_problem, text_blocks
from treeshift.parser.inputs import RECORD_READERS, stream_unparsed
from treeshift.parser.sentence import Sentence

log = logging.getLogger(__name__)

FOLDS = 5
_SAMPLE = 2000  # sentences of text that rank the sources


@dataclass(frozen=True)
class GivenTreebank:
    """This is one of the treebanks that `adapt` was given."""

    place: TreebankConfig
    sentences: list[Sentence]  # those that may be trained on

    @property
    def name(self) -> str:
        """Return what results call it."""
        return str(self.place.name)

    @property
    def words(self) -> int:
        """Return the number of words that may be trained on."""
        return sum(map(len, self.sentences))


@dataclass(frozen=True)
class Data:
    """This is all the data that `adapt` was given."""

    sources: list[GivenTreebank]  # the nearest first
    target: GivenTreebank | None
    unlabelled: str | None

    def request(self, *, all_sources: bool = False) -> Request:
        """Return the request for the pairing, with the nearest source or with all."""
        nearest, *others = (source.place for source in self.sources)
        small = self.target.place if self.target else None
        return Request(large=nearest, extra=tuple(others) if all_sources else (), small=small)


def _place(given: str, taken: set[str]) -> TreebankConfig:
    path = Path(given).expanduser().absolute()
    if path.exists():
        place = TreebankConfig(dir=str(path)) if path.is_dir() else TreebankConfig(file=str(path))
        name = short_name(re.sub(r"-r[\d.]+$", "", path.name)) if path.is_dir() else path.name.partition(".")[0]
    elif given in (*CATALOGUE, *SIZES) or given.startswith("UD_"):
        place, name = TreebankConfig(ud=given), short_name(given)
    else:
        raise DataError(f"{given} is no file, no folder, and no UD treebank's name such as UD_Italian-ISDT.")
    stem = re.sub(r"[^\w.-]+", "_", str(name).removeprefix("UD_").lower())[:50] or "treebank"
    name = next(each for each in (stem, *(f"{stem}{n}" for n in range(2, len(taken) + 3))) if each not in taken)
    taken.add(name)
    return replace(place, name=name)


def _has_trees(given: str) -> bool:
    if not Path(given).expanduser().is_file():
        return True
    path = Path(given).expanduser()
    if not _is_annotated(path):
        return False
    return any(set(sentence.column("head")) != {"_"} for sentence in stream_unparsed(path))


def _is_annotated(path: Path) -> bool:
    return is_annotated(open_text(path, records_by_name(path))[1], str(path))


def _check_text(path: Path, form: str | None) -> None:
    """Check unlabelled text, as far as that needs no tokeniser."""
    if (form := form or records_by_name(path)) in RECORD_READERS:
        problems: list[Problem] = []
        deque(RECORD_READERS[form](open_text(path, form)[0], str(path), problems, RecordOptions(id_field=None)), 0)
        if problems:
            raise DataError(describe(problems))
        return
    if form not in (None, "raw", "lines") or (form is None and _is_annotated(path)):
        deque(stream_unparsed(path, form), 0)
        return
    filled = False
    for block in open_text(path, form)[0]:
        filled |= bool(block.strip())
        if problem := encoding_problem(block):
            raise DataError(f"{path}: {problem}.")
    if not filled:
        raise DataError(f"{path} is empty.")


def load(sources: Sequence[str], target: str | None, unlabelled: str | None, form: str | None, config: Config) -> Data:
    """Read and check the data, and rank the sources.

    `config` has the user's overrides, which may allow more in files.
    """
    if unlabelled and not Path(unlabelled).expanduser().is_file():
        raise DataError(f"--unlabelled: {unlabelled} is not a file.")
    if target and not _has_trees(target):
        log.info("Note: %s has no trees, so it counts as unlabelled text.", target)
        _check_text(Path(target).expanduser(), form)
        target, unlabelled = None, unlabelled or target
    if unlabelled:
        _check_text(Path(unlabelled).expanduser(), form)
    if unlabelled and not target:
        log.info("Note: with no trees to judge self-training by, the text only ranks the sources.")
    library, taken = Library(data_root(config.data_dir), downloads=True), {"joint", "unlabelled", "pooled"}

    def bank(place: TreebankConfig, key: str) -> GivenTreebank:
        splits = library.treebank(place, key, Allowed.of(config)).splits
        return GivenTreebank(place, splits[UNSPLIT if place.folds else "train"])

    own = (
        bank(replace(_place(target, taken), folds=config.pairing.small.folds or FOLDS), "--target") if target else None
    )
    banks = {each.name: each for given in dict.fromkeys(sources) for each in [bank(_place(given, taken), "--source")]}
    sample = own.sentences if own else _text_sample(unlabelled) if unlabelled else None
    if sample and len(banks) > 1:
        feature, ranking = rank(sample, {name: each.sentences for name, each in banks.items()})
        log.info("Sources by divergence of %s trigrams: %s.", feature, ", ".join(f"{n} {d:.3f}" for n, d in ranking))
        banks = {name: banks[name] for name, _ in ranking}
    return Data(list(banks.values()), own, unlabelled)


def _text_sample(path: str) -> list[Sentence]:
    """Return the first sentences of a file; or, if it is not CoNLL-U, its first words as they were typed."""
    with suppress(DataError):
        return list(islice(stream_unparsed(Path(path).expanduser()), _SAMPLE))
    words = (word for block in text_blocks(Path(path).expanduser()) for word in block.split())
    return [Sentence.from_words(list(islice(words, 20 * _SAMPLE)) or ["_"])]
