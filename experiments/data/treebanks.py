"""Finding, reading and fingerprinting treebanks. Each file is read once per process."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from treeshift.analysis.records.record import File, Origin
from treeshift.experiments.config.schema import TreebankConfig
from treeshift.experiments.data import sample
from treeshift.experiments.data.caches import read_cached
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
from treeshift.experiments.data.download import blob_id, download
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.reading import describe, stream_conllu
from treeshift.parser.sentence import Sentence, document_numbers

_TWEEDE_SPLIT = (1000, 1150)  # Dakota et al. 2021, section 3.1
_HELD_OUT = 0.1


class MissingDataError(DataError):
    """Data that is not here, as opposed to data that is wrong."""


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n\n".join(parts).encode()).hexdigest()[:16]


def shuffled(size: int, *seed: object) -> list[int]:
    """A permutation that is the same in every release of Python and NumPy."""
    draw = random.Random(digest(map(str, seed))).random
    return sorted(range(size), key=lambda _: draw())


@dataclass(frozen=True, eq=False)
class TextFile:
    path: str
    sentences: list[Sentence]
    skipped: int = 0

    @cached_property
    def checksum(self) -> str:
        """Of the text as read, so that it ignores how the file was saved."""
        return digest(sentence.text for sentence in self.sentences)


@dataclass(frozen=True, eq=False)
class Treebank:
    name: str
    splits: dict[str, list[Sentence]]
    version: str
    origin: Origin

    @cached_property
    def tag_columns(self) -> set[str]:
        """The columns that every split has tags in."""
        columns = ("xpos", "upos")
        return {c for c in columns if all(any(s.has_tags(c) for s in part) for part in self.splits.values())}


class Library:
    """Treebanks under one `data_dir`."""

    def __init__(self, data_dir: Path, *, downloads: bool) -> None:
        self.data_dir, self.downloads = data_dir, downloads
        self._files: dict[tuple[Any, ...], TextFile] = {}

    def file(self, path: Path, *, skip_bad: bool = False) -> TextFile:
        path = path.expanduser().absolute()
        if not path.exists():
            raise MissingDataError(f"{path}: no such file.")
        key = (path, path.stat().st_mtime_ns, path.stat().st_size, skip_bad)
        if key not in self._files:
            sentences, problems = read_cached(path)
            if problems and not (skip_bad and sentences):
                raise DataError(describe(problems))
            self._files[key] = TextFile(str(path), sentences, len({problem.block for problem in problems}))
        return self._files[key]

    def treebank(self, config: TreebankConfig, key: str, *, skip_bad: bool = False, seed: int = 0) -> Treebank:
        """`key` is the treebank's place in the config, for messages and as its default name."""
        name = config.name or config.ud or key.rpartition(".")[2]
        given = {split: Path(path) for split in SPLITS if (path := getattr(config, split))}
        if sum(map(bool, (given, config.dir, config.file))) > 1:
            raise SettingsError(f"{key}: give only one of .dir, .file, and .train/.dev/.test.")
        if config.release and (config.ud not in CATALOGUE or config.dir or config.file):
            raise SettingsError(f"{key}.release only applies to a UD treebank that is found under data_dir.")
        if config.ud not in (None, "tweede", *CATALOGUE, *sample.SIZES):
            raise SettingsError(f"{key}.ud must be one of {', '.join(CATALOGUE)}, got {config.ud!r}.")
        if config.file or (config.ud == "tweede" and not given and not config.dir):
            return self._one_file(name, config, key, skip_bad, seed)
        if config.ud in sample.SIZES and not given and not config.dir:
            return _synthetic(name, config.ud)
        paths, errors = {}, []
        files: dict[str, TextFile] = {}
        for split in SPLITS:
            try:
                paths[split] = given.get(split) or self._locate(config, key, split)
                files[split] = self.file(paths[split], skip_bad=skip_bad and split == "train")
            except DataError as error:
                errors.append(error)
                if isinstance(error, MissingDataError) and self.downloads and not given:
                    break  # the other downloads would fail the same way
        raise_together(errors)
        origin = origin_of(files, self._provenance(config, paths, moved=bool(given or config.dir)))
        version = digest(file.checksum for file in files.values())
        return Treebank(name, {split: file.sentences for split, file in files.items()}, version, origin)

    def _locate(self, config: TreebankConfig, key: str, split: str) -> Path:
        if config.dir:
            folder = Path(config.dir).expanduser()
            found = [p for p in sorted(folder.glob(f"*{split}.conll*")) if not p.name.startswith(".")]
            if len(found) != 1:
                raise DataError(f"{key}.dir: {folder} has {len(found)} files named *{split}.conllu, not one.")
            return found[0]
        if config.ud not in CATALOGUE:
            raise SettingsError(f"{key}.{split} is not set. Give .train, .dev and .test, or one {key}.file.")
        entry = CATALOGUE[config.ud]
        release = config.release or entry.release
        path = self.data_dir / f"ud-treebanks-v{release}" / entry.repository / entry.file_name(split)
        if not path.exists():
            if not self.downloads:
                raise MissingDataError(f"{path} is missing; it would be downloaded ({entry.licence}).")
            try:
                download(entry, release, split, path)
            except DataError as error:
                raise MissingDataError(str(error)) from None
        return path

    @staticmethod
    def _provenance(config: TreebankConfig, paths: dict[str, Path], *, moved: bool) -> dict[str, Any]:
        """Only files with the release's own checksums are ever called that release."""
        entry = CATALOGUE.get(config.ud or "")
        if entry is None:
            return {}
        if moved:
            return {"stand_in": paths["train"].expanduser().absolute().parent.name}
        if config.release not in (None, entry.release):
            return {"stand_in": f"UD {config.release}"}
        if tuple(blob_id(paths[split]) for split in SPLITS) != entry.blob_ids:
            return {"stand_in": f"not UD {entry.release}"}
        return {"release": entry.release}

    def _one_file(self, name: str, config: TreebankConfig, key: str, skip_bad: bool, seed: int) -> Treebank:
        path = Path(config.file or self.data_dir / "tweeDe.conllu")
        if config.ud == "tweede" and not path.expanduser().exists():
            raise MissingDataError(
                f"tweeDe has no public download: it is one CoNLL-U file that you must supply (Rehbein et "
                f"al. 2019). Put it at {path}, or pass {key}.file=PATH."
            )
        file = self.file(path, skip_bad=skip_bad)
        if config.ud == "tweede":
            first, second = _TWEEDE_SPLIT
            parts = [file.sentences[:first], file.sentences[first:second], file.sentences[second:]]
        else:
            parts = split_three_ways(file.sentences, seed)
        if not all(parts):
            raise DataError(f"{path}: {len(file.sentences):,} sentences are too few for train, dev and test.")
        origin = origin_of({"all": file}, {"stand_in": path.name} if config.ud in CATALOGUE else {})
        version = digest([file.checksum, "in order" if config.ud == "tweede" else str(seed)])
        return Treebank(name, dict(zip(SPLITS, parts)), version, origin)


def split_three_ways(sentences: Sequence[Sentence], seed: int) -> list[list[Sentence]]:
    """About 80/10/10 at random, in file order. Documents stay whole where there are at least twenty."""
    units = document_numbers(sentences)
    if units[-1] + 1 < 20:
        units = list(range(len(sentences)))
    members: list[list[int]] = [[] for _ in range(units[-1] + 1)]
    for index, unit in enumerate(units):
        members[unit].append(index)
    train, dev, test = parts = [[], [], []]  # type: ignore[var-annotated]
    for unit in shuffled(len(members), "split", seed):
        short = [part for part in (test, dev) if len(part) < _HELD_OUT * len(sentences)]
        (short[0] if short else train).extend(members[unit])
    return [[sentences[index] for index in sorted(part)] for part in parts]


def raise_together(errors: Sequence[DataError]) -> None:
    if errors:
        kind = MissingDataError if all(isinstance(e, MissingDataError) for e in errors) else DataError
        raise kind("\n".join(dict.fromkeys(map(str, errors))))


def origin_of(files: dict[str, TextFile], provenance: dict[str, Any]) -> Origin:
    listed = {
        split: File(path=file.path, checksum=file.checksum, sentences=len(file.sentences))
        for split, file in files.items()
    }
    skipped = sum(file.skipped for file in files.values())
    return Origin(**dict.fromkeys(("release", "stand_in")) | provenance, skipped=skipped, files=listed)


def _synthetic(name: str, domain: str) -> Treebank:
    files = {
        split: TextFile("built in", list(stream_conllu(enumerate(text.split("\n"), 1), name, [], trees=True)))
        for split, text in sample.generate(domain).items()
    }
    splits = {split: file.sentences for split, file in files.items()}
    return Treebank(name, splits, digest(f.checksum for f in files.values()), origin_of(files, {"synthetic": True}))
