"""Annotated files as sentences with a fingerprint. Each file is read once per process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from treeshift.analysis.records.record import File, Origin
from treeshift.experiments.config.schema import Config
from treeshift.experiments.data.caches import read_cached
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.readmes import language_of, licence_of
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.problems import describe
from treeshift.parser.formats.provenance import require_gold
from treeshift.parser.reading import read_leniently
from treeshift.parser.sentence import Sentence, document_numbers

_STRIPPED = 0.9  # the share of `_` forms that shows a file to be without its text


class Allowed(NamedTuple):
    """These options say what a file may hold besides whole trees with one root."""

    skip_bad: bool = False
    partial: bool = False
    extra_roots: str | None = None

    @classmethod
    def of(cls, config: Config) -> "Allowed":
        """Return what a config allows."""
        return cls(config.skip_bad, config.partial, None if config.extra_roots == "refuse" else config.extra_roots)

    @property
    def scored(self) -> "Allowed":
        """Return what is allowed in a dev or test file."""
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
    texts = list({text.checksum: text for text in texts}.values())  # a file and its compressed copy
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
    """This reads files, and remembers each until it changes."""

    def __init__(self) -> None:
        self._read: dict[tuple[Any, ...], Text] = {}

    def file(self, path: Path, allowed: Allowed) -> Text:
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
        """Return several files as one text, or raise with the problems of all."""
        texts, errors = [], []
        for path in paths:
            try:
                texts.append(self.file(path, allowed))
            except DataError as error:
                errors.append(error)
        raise_together(errors)
        return joined(texts, as_documents=as_documents)


def _read(path: Path, allowed: Allowed) -> Text:
    sentences, problems = read_cached(path)
    rehung = 0
    if problems and (allowed.extra_roots or allowed.partial):
        if allowed.extra_roots:
            rehung = sum(problem.message.startswith("several roots") for problem in problems)
        sentences, problems = read_leniently(path, extra_roots=allowed.extra_roots, partial=allowed.partial)
    if problems and not (allowed.skip_bad and sentences):
        raise DataError(describe(problems))
    require_gold(sentences, str(path))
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
