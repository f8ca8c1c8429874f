"""Annotated files as sentences with a fingerprint. Each file is read once per process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from treeshift.analysis.records.record import File, Origin
from treeshift.conf.schema import Config
from treeshift.experiments.data import versions
from treeshift.experiments.data.caches import read_cached
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.readmes import language_of, licence_of
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.problems import describe
from treeshift.parser.reading import read_leniently
from treeshift.parser.sentence import Sentence, document_numbers

_STRIPPED = 0.9  # the share of `_` forms that shows a file to be without its text


class Allowed(NamedTuple):
    """What a treebank file may hold besides whole trees with one root."""

    skip_bad: bool = False
    partial: bool = False
    extra_roots: str | None = None

    @classmethod
    def of(cls, config: Config) -> "Allowed":
        """Return what a config allows."""
        return cls(config.skip_bad, config.partial, None if config.extra_roots == "refuse" else config.extra_roots)

    @property
    def scored(self) -> "Allowed":
        """Return the stricter rules that apply to a dev or test file."""
        return Allowed(extra_roots=self.extra_roots)


@dataclass(frozen=True, eq=False)
class Text:
    """A text has the sentences of one file, or of several that make one split."""

    path: str
    sentences: list[Sentence]
    documents: list[int]
    skipped: int = 0
    rehung: int = 0  # sentences that had several roots

    @cached_property
    def checksum(self) -> str:
        """Return a digest of the text as it was read, which ignores how the file was saved."""
        return digest(sentence.text for sentence in self.sentences)


def joined(texts: Sequence[Text], *, as_documents: bool = False) -> Text:
    """Return several texts as one. With `as_documents`, a file without `# newdoc` is one document."""
    if len(texts) == 1:
        return texts[0]
    documents: list[int] = []
    for text in texts:
        first = documents[-1] + 1 if documents else 0
        unmarked = len(set(text.documents)) == len(text.documents)
        if as_documents and unmarked:
            documents += [first] * len(text.documents)
        else:
            documents += [first + number for number in text.documents]
    sentences = [sentence for text in texts for sentence in text.sentences]
    counts = sum(text.skipped for text in texts), sum(text.rehung for text in texts)
    return Text(str(Path(texts[0].path).parent), sentences, documents, *counts)


class Texts:
    """A reader of treebank files that caches each file until it changes."""

    def __init__(self) -> None:
        self._read: dict[tuple[Any, ...], Text] = {}
        self._gold: dict[tuple[Text, ...], list[Text]] = {}

    def _file(self, path: Path, allowed: Allowed) -> Text:
        """Return one file's sentences."""
        path = path.expanduser().absolute()
        if not path.exists():
            raise MissingDataError(f"{path}: no such file.")
        key = (path, path.stat().st_mtime_ns, path.stat().st_size, allowed)
        if key not in self._read:
            self._read[key] = _read(path, allowed)
        return self._read[key]

    def paths(self) -> dict[Sentence, str]:
        """Return the file of each sentence that has been read."""
        return {sentence: text.path for text in self._read.values() for sentence in text.sentences}

    def files(self, paths: Sequence[Path], allowed: Allowed, *, as_documents: bool = False) -> Text:
        """Return several files as one text, with the one gold version of each sentence; or raise with all problems."""
        texts, errors = {}, []
        for path in versions.without_superseded(paths):
            try:
                texts[path] = self._file(path, allowed)
            except DataError as error:
                errors += [] if versions.author_of(path) == versions.IMPORTED else [error]  # it may have no trees
        raise_together(errors)
        if not texts:
            raise DataError(f"{paths[0]} has only the text that was imported for annotation, and no trees.")
        key = tuple(texts.values())
        if key not in self._gold:
            self._gold[key] = _gold(texts)
        return joined(self._gold[key], as_documents=as_documents)


def _gold(texts: dict[Path, Text]) -> list[Text]:
    files = {path: text.sentences for path, text in texts.items()}
    if not versions.may_have_versions(files):
        return list(texts.values())
    gold = {id(version.sentence) for version in versions.gold_versions(files)}
    kept = []
    for text in texts.values():
        chosen = [id(sentence) in gold for sentence in text.sentences]
        if any(chosen):
            sentences, documents = list(compress(text.sentences, chosen)), list(compress(text.documents, chosen))
            kept.append(text if all(chosen) else replace(text, sentences=sentences, documents=documents))
    return kept


def _read(path: Path, allowed: Allowed) -> Text:
    sentences, problems = read_cached(path)
    rehung = 0
    if problems and (allowed.extra_roots or allowed.partial):
        if allowed.extra_roots:
            rehung = sum(problem.message.startswith("several roots") for problem in problems)
        sentences, problems = read_leniently(path, extra_roots=allowed.extra_roots, partial=allowed.partial)
    if problems and not (allowed.skip_bad and sentences):
        raise DataError(describe(problems))
    if sum(sentence.forms.count("_") for sentence in sentences) > _STRIPPED * sum(map(len, sentences)):
        raise DataError(
            f"{path}: its forms are `_`, so there is nothing to learn from. UD removes text that it may not share; "
            "the treebank's README says how to put it back."
        )
    return Text(str(path), sentences, document_numbers(sentences), len({p.block for p in problems}), rehung)


def raise_together(errors: Sequence[DataError]) -> None:
    """Raise these errors as one, if there are any."""
    if errors:
        kind = MissingDataError if all(isinstance(e, MissingDataError) for e in errors) else DataError
        raise kind("\n".join(dict.fromkeys(map(str, errors))))


def origin_of(texts: dict[str, Text], provenance: dict[str, Any]) -> Origin:
    """Return the record of where a treebank's splits came from."""
    listed = {split: File(path=t.path, checksum=t.checksum, sentences=len(t.sentences)) for split, t in texts.items()}
    skipped = sum(text.skipped for text in texts.values())
    known: dict[str, Any] = {"release": None, "stand_in": None, **provenance}
    first = Path(next(iter(texts.values())).path)
    return Origin(**known, skipped=skipped, files=listed, language=language_of(first), licence=licence_of(first))


def is_published(origin: Origin) -> bool:
    """Return whether a treebank is a release's own files: found by its name, or in one folder with UD's README."""
    if origin.release or origin.synthetic or (origin.stand_in or "").startswith("UD "):
        return True
    paths = [Path(file.path or "") for file in origin.files.values()]
    is_altered = (origin.stand_in or "").startswith("not UD")
    return not is_altered and len({path.parent for path in paths}) == 1 and all(map(licence_of, paths))
