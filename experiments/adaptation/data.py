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
from treeshift.conf.schema import Config, TreebankConfig
from treeshift.experiments.adaptation.folder import Given
from treeshift.experiments.adaptation.source_models import model_named
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.held_out import HeldOut
from treeshift.experiments.data.locating import UNSPLIT, short_name
from treeshift.experiments.data.sample import SIZES
from treeshift.experiments.data.texts import Allowed
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.guessing import is_annotated, open_text, records_by_name
from treeshift.parser.formats.problems import Problem, describe
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.formats.textfile import encoding_problem, text_blocks
from treeshift.parser.inference.inputs import RECORD_READERS, stream_unparsed
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description

log = logging.getLogger(__name__)

FOLDS = 5
_SAMPLE = 2000  # sentences of text that rank the sources


@dataclass(frozen=True)
class GivenTreebank:
    """One of the treebanks that `adapt` was given."""

    place: TreebankConfig
    sentences: list[Sentence]  # those that may be trained on
    checksums: set[str]  # of its files

    @property
    def name(self) -> str:
        """Return the treebank's name in results."""
        return str(self.place.name)

    @property
    def words(self) -> int:
        """Return the number of words that may be trained on."""
        return sum(map(len, self.sentences))


@dataclass(frozen=True)
class Data:
    """All the data that `adapt` was given."""

    sources: list[GivenTreebank]  # the nearest first
    target: GivenTreebank | None
    unlabelled: str | None
    model: Description | None  # someone's own, to start from
    model_name: str | None
    test_place: str | None
    test: list[Sentence]
    files: dict[Sentence, str]  # where each tree is, for the report

    @property
    def source_names(self) -> list[str]:
        """Return the names of the source model and the source treebanks in results."""
        return [*filter(None, [self.model_name]), *(source.name for source in self.sources)]

    def request(self, *, all_sources: bool = False) -> Request:
        """Return the pairing's settings, with the most similar source or with all sources."""
        places = [source.place for source in self.sources]
        return Request(
            large=places[0] if places else None,
            extra=tuple(places[1:]) if all_sources else (),
            small=self.target.place if self.target else None,
            hold_out=Path(self.test_place) if self.test_place else None,
        )


def is_available(given: str) -> bool:
    """Return whether a text is an existing path or the name of a known treebank."""
    return Path(given).expanduser().exists() or given in (*CATALOGUE, *SIZES) or given.startswith("UD_")


def _place(given: str, taken: set[str]) -> TreebankConfig:
    path = Path(given).expanduser().absolute()
    if path.exists():
        place = TreebankConfig(dir=str(path)) if path.is_dir() else TreebankConfig(file=str(path))
        name = short_name(re.sub(r"-r[\d.]+$", "", path.name)) if path.is_dir() else path.name.partition(".")[0]
    elif is_available(given):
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


def _model_among(sources: Sequence[str]) -> tuple[str | None, Description | None]:
    models = {given: model for given in sources if (model := model_named(given))}
    if len(models) > 1:
        raise SettingsError(f"adapt starts from one model, and --source names {' and '.join(models)}.")
    return next(iter(models.items()), (None, None))


def load(given: Given, config: Config) -> Data:
    """Read and check the data, and rank the sources.

    `config` has the user's overrides, which may allow more in files.
    """
    target, unlabelled, form = given.target, given.unlabelled, given.format
    model_name, model = _model_among(given.sources)
    if unlabelled and not Path(unlabelled).expanduser().is_file():
        raise DataError(f"--unlabelled: {unlabelled} is not a file.")
    if target and not _has_trees(target):
        log.info("Note: %s has no trees, so it counts as unlabelled text.", target)
        _check_text(Path(target).expanduser(), form)
        target, unlabelled = None, unlabelled or target
    if unlabelled:
        _check_text(Path(unlabelled).expanduser(), form)
    if unlabelled and not target:
        log.info("Note: without target trees self-training cannot be evaluated, so the text only ranks the sources.")
    library, taken = Library(data_root(config.data_dir), downloads=True), {"joint", "unlabelled", "pooled"}

    held_out = HeldOut(given.test, library.texts, Allowed.of(config), "--test") if given.test else None

    def bank(place: TreebankConfig, key: str) -> GivenTreebank:
        treebank = library.treebank(place, key, Allowed.of(config))
        splits = (held_out.from_treebank(treebank) if held_out and place.folds else treebank).splits
        checksums = {file.checksum for file in treebank.origin.files.values()}
        return GivenTreebank(place, splits[UNSPLIT if place.folds else "train"], checksums)

    own = None
    if target:
        own = bank(replace(_place(target, taken), folds=config.pairing.small.folds or FOLDS), "--target")
    elif model:
        raise SettingsError(f"{model_name} is a model already, so adapting it needs trees. Name them with --target.")
    files = {sentence: _shortest(path) for sentence, path in library.texts.paths().items()}
    treebanks = [bank(_place(each, taken), "--source") for each in dict.fromkeys(given.sources) if each != model_name]
    banks = {each.name: each for each in treebanks}
    sample = own.sentences if own else _text_sample(unlabelled) if unlabelled else None
    if sample and len(banks) > 1:
        feature, ranking = rank(sample, {name: each.sentences for name, each in banks.items()})
        log.info("Sources by divergence of %s trigrams: %s.", feature, ", ".join(f"{n} {d:.3f}" for n, d in ranking))
        banks = {name: banks[name] for name, _ in ranking}
    test = held_out.sentences if held_out else []
    if model and (column := model.vocabulary.tag_column) and not all(tree.has_tags(column) for tree in test):
        raise DataError(f"{model_name} reads {column.upper()} tags, which {given.test} lacks.")
    return Data(list(banks.values()), own, unlabelled, model, model_name, given.test, test, files)


def _shortest(path: str) -> str:
    """Return a path as seen from the current folder, if it lies within that."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def _text_sample(path: str) -> list[Sentence]:
    """Return the first sentences of a file; or, if it is not CoNLL-U, its first words as they were typed."""
    with suppress(DataError):
        return list(islice(stream_unparsed(Path(path).expanduser()), _SAMPLE))
    words = (word for block in text_blocks(Path(path).expanduser()) for word in block.split())
    return [Sentence.from_words(list(islice(words, 20 * _SAMPLE)) or ["_"])]
