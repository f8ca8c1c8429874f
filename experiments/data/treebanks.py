"""From a treebank's settings to its train, dev and test sentences."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from treeshift.analysis.records.record import Origin
from treeshift.conf.schema import TreebankConfig
from treeshift.experiments.data import locating, sample, splitting
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
from treeshift.experiments.data.conventions import Conventions
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.download import blob_id
from treeshift.experiments.data.locating import UNSPLIT, Files
from treeshift.experiments.data.texts import Allowed, Text, Texts, is_published, joined, origin_of, raise_together
from treeshift.experiments.display import counted
from treeshift.parser.errors import DataError, MissingDataError, SettingsError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.sentence import Sentence, document_numbers

_TWEEDE_SPLIT = (1000, 1150)  # Dakota et al. 2021, section 3.1
_REPOSITORY = re.compile(r"UD_\w+-[\w-]+", re.A)
_STRICT = Allowed()
_NEARLY_WHOLE = 0.9  # the share of a file's sentences


@dataclass(frozen=True, eq=False)
class Treebank:
    """A treebank has its sentences by split, each with the number of its document."""

    name: str
    splits: dict[str, list[Sentence]]
    documents: dict[str, list[int]]
    version: str
    origin: Origin
    drawn: bool = False  # some splits were drawn by the seed
    notices: list[str] = field(default_factory=list)
    train_file: str = ""  # the checksum of its training file, if dev or test files came with that
    given_splits: tuple[str, ...] = ()  # the splits that did, if they are a published release's

    @cached_property
    def conventions(self) -> Conventions:
        """Return how the treebank is annotated."""
        return Conventions.of(list(self.splits.values()))


class Library:
    """A library finds the treebanks under one `data_dir`."""

    def __init__(self, data_dir: Path, *, downloads: bool) -> None:
        self.data_dir, self.downloads, self.texts = data_dir, downloads, Texts()

    def treebank(self, config: TreebankConfig, key: str, allowed: Allowed = _STRICT, *, seed: int = 0) -> Treebank:
        """Read a treebank, and split off dev and test sets if it has none.

        `key` is its place in the config, for messages and as its name.
        """
        ud, own = _checked(config, key)
        name = config.name or (ud.removeprefix("UD_").lower() if ud else key.rpartition(".")[2])
        if ud in sample.SIZES and not own:
            return _synthetic(name, ud, whole=bool(config.folds))
        files, provenance, notices = self._locate(config, ud, key)
        trained = "train" if "train" in files else None
        texts, errors = {}, []
        for split, paths in files.items():
            try:
                lenient = allowed if trained in (None, split) else allowed.scored
                texts[split] = self.texts.files(paths, lenient, as_documents=split == UNSPLIT)
            except DataError as error:
                errors.append(error)
        raise_together(errors)
        if rehung := sum(text.rehung for text in texts.values()):
            notices.append(f"In {rehung:,} sentences of {name}, further roots are now attached to the first.")
        if "train" in texts and not config.folds:
            texts["train"] = _without_held_out(name, texts, notices)
        origin = origin_of(texts, provenance)
        if config.folds:
            return _as_given(name, {UNSPLIT: joined(list(texts.values()))}, origin, notices)
        if texts.keys() == set(SPLITS):
            return _as_given(name, {split: texts[split] for split in SPLITS}, origin, notices)
        if ud == "tweede" and UNSPLIT in texts:
            return _in_order(name, texts[UNSPLIT], origin, notices)
        return _split(name, texts, origin, notices, seed)

    def _locate(self, config: TreebankConfig, ud: str | None, key: str) -> tuple[Files, dict[str, Any], list[str]]:
        """Return a treebank's files, what is known of where they are from, and notices."""
        given = {
            split: locating.files_at(place, f"{key}.{split}") for split in SPLITS if (place := getattr(config, split))
        }
        entry, unused, provenance = CATALOGUE.get(ud or ""), list[Path](), dict[str, Any]()
        if config.file or (ud == "tweede" and not given and not config.dir):
            path = Path(config.file or self.data_dir / "tweeDe.conllu")
            if ud == "tweede" and not path.expanduser().exists():
                raise MissingDataError(
                    f"tweeDe has no public download: it is one CoNLL-U file that you must supply (Rehbein et "
                    f"al. 2019). Put it at {path}, or pass {key}.file=PATH."
                )
            return {UNSPLIT: locating.files_at(str(path), f"{key}.file")}, {"stand_in": path.name} if entry else {}, []
        if config.dir:
            given, unused = locating.files_in(Path(config.dir).expanduser(), f"{key}.dir")
        elif entry:
            return *self._catalogued(config, str(ud), given), []
        elif ud and _REPOSITORY.fullmatch(ud):
            folder, release = locating.released(ud, config.release, self.data_dir, downloads=self.downloads)
            provenance = {"stand_in": "own files"} if given else {"release": release}
            given = locating.files_in(folder, f"{key}.ud")[0] | given
        elif "train" not in given:
            raise SettingsError(f"{key}.train is not set. Give {key}.train, a {key}.dir, or one {key}.file.")
        if entry:
            provenance = {"stand_in": Path(str(config.dir)).expanduser().absolute().name}
        notices = []
        if unused:
            names = ", ".join(path.name for path in unused[:5])
            notices.append(f"{key}.dir also holds {names}, which is not read.")
        return given, provenance, notices

    def _catalogued(self, config: TreebankConfig, ud: str, given: Files) -> tuple[Files, dict[str, Any]]:
        """Return a catalogued treebank's files. They count as the UD release only if their checksums match it."""
        entry, files, errors = CATALOGUE[ud], {}, list[DataError]()
        for split in SPLITS:
            try:
                files[split] = given.get(split) or [
                    locating.catalogued(entry, config, split, self.data_dir, downloads=self.downloads)
                ]
            except MissingDataError as error:
                errors.append(error)
                if self.downloads:
                    break  # the other downloads would fail the same way
        raise_together(errors)
        if given:
            return files, {"stand_in": files["train"][0].absolute().parent.name}
        if config.release not in (None, entry.release):
            return files, {"stand_in": f"UD {config.release}"}
        if tuple(blob_id(files[split][0]) for split in SPLITS) != entry.blob_ids:
            return files, {"stand_in": f"not UD {entry.release}"}
        return files, {"release": entry.release}


def _checked(config: TreebankConfig, key: str) -> tuple[str | None, bool]:
    """Validate a treebank's config, and return its UD name and whether it names the user's own files."""
    ud, ways = locating.short_name(config.ud), [config.train or config.dev or config.test, config.dir, config.file]
    in_ud = ud in CATALOGUE or bool(_REPOSITORY.fullmatch(ud or ""))
    if sum(map(bool, ways)) > 1:
        raise SettingsError(f"{key}: give only one of .dir, .file, and .train/.dev/.test.")
    if not in_ud and ud not in (None, "tweede", *sample.SIZES):
        raise SettingsError(
            f"{key}.ud must be one of {', '.join(CATALOGUE)}, or a name like UD_Italian-VIT; got {ud!r}."
        )
    if config.release and (not in_ud or config.dir or config.file):
        raise SettingsError(f"{key}.release only applies to a UD treebank that is found under data_dir.")
    if config.release and not re.fullmatch(r"\d+\.\d+(\.\d+)?", config.release):
        raise SettingsError(f"{key}.release must be a number such as 2.12, got {config.release!r}.")
    return ud, any(ways)


def _without_held_out(name: str, texts: dict[str, Text], notices: list[str]) -> Text:
    """Return the training sentences without those of a dev or test file that the training file nearly contains.

    No published treebank is split so. It happens when `.train` is a whole corpus, or a pattern that matches too much.
    """
    train = texts["train"]
    for split in ("dev", "test"):
        if split not in texts:
            continue
        held_out = {tuple(sentence.forms) for sentence in texts[split].sentences}
        repeated = [tuple(sentence.forms) in held_out for sentence in train.sentences]
        shared = {tuple(sentence.forms) for sentence in compress(train.sentences, repeated)}
        if len(shared) < _NEARLY_WHOLE * len(held_out):
            continue
        if all(repeated):  # one file in two roles, which the leak check refuses unless drop_copies=false
            notices.append(f"{name}'s {split} sentences are its training sentences, so that score is a training score.")
            continue
        notices.append(
            f"Left out {counted(sum(repeated), 'training sentence')} of {name}, since they are its {split} sentences."
        )
        kept = [not is_repeated for is_repeated in repeated]
        sentences, documents = list(compress(train.sentences, kept)), list(compress(train.documents, kept))
        train = replace(train, sentences=sentences, documents=documents)
    return train


def _as_given(name: str, texts: dict[str, Text], origin: Origin, notices: list[str]) -> Treebank:
    splits, documents = ({s: getattr(text, part) for s, text in texts.items()} for part in ("sentences", "documents"))
    version = digest(text.checksum for text in texts.values())
    train_file = texts["train"].checksum if "train" in texts else ""
    return Treebank(
        name,
        splits,
        documents,
        version,
        origin,
        False,
        notices,
        train_file,
        ("dev", "test") if is_published(origin) else (),
    )


def _taken(text: Text, places: dict[str, Any]) -> tuple[dict[str, list[Sentence]], dict[str, list[int]]]:
    if not all(places.values()):
        raise DataError(f"{text.path}: {len(text.sentences):,} sentences are too few for train, dev and test.")
    sentences = {split: [text.sentences[index] for index in chosen] for split, chosen in places.items()}
    return sentences, {split: [text.documents[index] for index in chosen] for split, chosen in places.items()}


def _in_order(name: str, text: Text, origin: Origin, notices: list[str]) -> Treebank:
    every, (first, second) = range(len(text.sentences)), _TWEEDE_SPLIT
    places = dict(zip(SPLITS, (every[:first], every[first:second], every[second:])))
    version = digest([text.checksum])
    return Treebank(name, *_taken(text, places), version, origin, False, notices, version, ("dev", "test"))


def _split(name: str, texts: dict[str, Text], origin: Origin, notices: list[str], seed: int) -> Treebank:
    """Make a treebank's missing splits from its training set. Without a training set, all sentences are split anew."""
    kept = {split: text for split, text in texts.items() if split != "train"} if "train" in texts else {}
    text = texts["train"] if "train" in texts else joined(list(texts.values()))
    lacking = [split for split in ("test", "dev") if split not in kept]
    groups = splitting.units(text.sentences, text.documents)
    unfinished = [index for group in groups for index in group if text.sentences[index].partial]
    whole = [[index for index in group if not text.sentences[index].partial] for group in groups]
    places = splitting.hold_out(list(filter(None, whole)), lacking, seed)
    splits, documents = _taken(text, places | {"train": sorted(places["train"] + unfinished)})
    splits |= {split: each.sentences for split, each in kept.items()}
    documents |= {split: each.documents for split, each in kept.items()}
    if UNSPLIT not in texts:
        absent, sizes = " or ".join(s for s in SPLITS if s not in texts), (f"{len(splits[s]):,} {s}" for s in SPLITS)
        notices.append(
            f"{name} has no {absent} file, so it is split by pairing.split_seed: {', '.join(sizes)} sentences."
        )
    version = digest(each.checksum for each in texts.values())
    in_order = {split: splits[split] for split in SPLITS}
    return Treebank(
        name,
        in_order,
        documents,
        version,
        origin,
        True,
        notices,
        text.checksum,
        tuple(kept) if is_published(origin) else (),
    )


def _synthetic(name: str, domain: str, *, whole: bool) -> Treebank:
    texts = {}
    for split, text in sample.generate(domain).items():
        sentences = list(stream_conllu(enumerate(text.split("\n"), 1), name, [], trees=True))
        texts[split] = Text("built in", sentences, document_numbers(sentences))
    splits = {UNSPLIT: joined(list(texts.values()))} if whole else texts
    return _as_given(name, splits, origin_of(texts, {"synthetic": True}), [])
