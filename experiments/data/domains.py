"""Sorting sentences into domains: by file, by a pattern on a comment, or by their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from treeshift.analysis.records.record import Origin
from treeshift.conf.schema import PairingConfig
from treeshift.experiments.data.conventions import Conventions
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.locating import files_at
from treeshift.experiments.data.texts import Allowed, origin_of, raise_together
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.sentence import Sentence


@dataclass(eq=False)
class Domain:
    """One domain's sentences, with the document number of each."""

    sentences: list[Sentence] = field(default_factory=list)
    documents: list[int] = field(default_factory=list)  # numbered across the whole collection

    @cached_property
    def conventions(self) -> Conventions:
        """Return how the domain is annotated."""
        return Conventions.of([self.sentences])


@dataclass(frozen=True, eq=False)
class Collection:
    """All the domains of a corpus that is cross-validated by domain. `version` is a digest of their content."""

    domains: dict[str, Domain]
    version: str
    origins: dict[str, Origin]

    def for_folds(self, count: int) -> tuple["Collection", str]:
        """Return the collection in a form that allows this many folds, and their unit: "document" or "sentence".

        A domain with fewer documents than folds must be divided by sentence, so each of those counts as a document.
        """
        sizes = {name: len(set(domain.documents)) for name, domain in self.domains.items()}
        if not any(count <= sizes[name] < len(domain.documents) for name, domain in self.domains.items()):
            return self, "sentence"
        domains, unused = dict(self.domains), 1 + max(max(domain.documents) for domain in self.domains.values())
        for name, domain in self.domains.items():
            if sizes[name] < count:
                domains[name] = Domain(domain.sentences, list(range(unused, unused + len(domain.sentences))))
                unused += len(domain.sentences)
        return replace(self, domains=domains), "document"


def collect(config: PairingConfig, library: Library, allowed: Allowed) -> Collection:
    """Read a pairing's files, and sort their sentences into domains."""
    try:
        pattern = re.compile(config.pattern)
    except re.error as error:
        raise SettingsError(f"pairing.pattern is not a regular expression: {error}.") from None
    if not (config.sources or config.files or config.corpus):
        raise SettingsError("Name the domains' data: +pairing.files.NAME=PATH for each, or pairing.corpus=[PATH].")
    texts: list[tuple[str | None, Sequence[Sentence], list[int]]] = []
    origins, versions, errors = {}, [], []
    for key, source in config.sources.items():
        try:
            treebank = library.treebank(source, f"pairing.sources.{key}", allowed, seed=config.split_seed)
        except DataError as error:
            errors.append(error)
            continue
        texts += [(None, sentences, treebank.documents[split]) for split, sentences in treebank.splits.items()]
        origins[treebank.name] = treebank.origin
        versions.append(treebank.version)
    for name, path in [*sorted(config.files.items()), *((None, path) for path in config.corpus)]:
        try:
            file = library.texts.files(files_at(path, "pairing"), allowed, as_documents=True)
        except DataError as error:
            errors.append(error)
            continue
        texts.append((name, file.sentences, file.documents))
        origins[name or f"corpus{len(texts)}"] = origin_of({"all": file}, {})
        versions += [name or "", file.checksum]
    raise_together(errors)

    domains: dict[str, Domain] = {}
    offset = 0
    groups = iter(_discover([text for text in texts if not text[0]], config) if config.discover else ())
    for name, sentences, documents in texts:
        names: list[str | None] = [name] * len(sentences)
        if not name:
            names = next(groups) if config.discover else _match(sentences, documents, config.comment, pattern)
        names = [found if not config.keep or found in config.keep else None for found in names]
        for sentence, document, found in zip(sentences, documents, names):
            if found:
                domain = domains.setdefault(found, Domain())
                domain.sentences.append(sentence)
                domain.documents.append(offset + document)
        offset += documents[-1] + 1
    _check(domains, config)
    return Collection(dict(sorted(domains.items())), digest([*versions, *_summary(domains)]), origins)


def _discover(
    texts: Sequence[tuple[Any, Sequence[Sentence], list[int]]], config: PairingConfig
) -> list[list[str | None]]:
    """Return each sentence's cluster, for each file. A document's sentences are in one cluster."""
    from treeshift.analysis.stats.clustering import cluster  # slow to import

    words = defaultdict[tuple[int, int], list[str]](list)
    for number, (_, sentences, documents) in enumerate(texts):
        for sentence, document in zip(sentences, documents):
            words[number, document] += sentence.forms
    assert config.discover
    if len(words) < config.discover:
        raise DataError(f"pairing.discover={config.discover}, but the corpus has only {len(words)} documents.")
    group = dict(zip(words, cluster(list(words.values()), config.discover, config.split_seed)))
    return [[f"group{group[n, document] + 1}" for document in documents] for n, (_, _, documents) in enumerate(texts)]


def _match(
    sentences: Sequence[Sentence], documents: Sequence[int], comment: str, pattern: re.Pattern[str]
) -> list[str | None]:
    """Return each sentence's domain. A comment holds for the rest of its document, since many state the genre once."""
    names: list[str | None] = []
    for index, sentence in enumerate(sentences):
        value = sentence.comment(comment)
        if value is None:
            names.append(names[-1] if index and documents[index] == documents[index - 1] else None)
        else:
            found = pattern.search(value)
            names.append(found.group(1 if pattern.groups else 0) if found else None)
    return names


def _summary(domains: dict[str, Domain]) -> list[str]:
    """Return each document's domain, for the corpus's digest. The digest then ignores how the pattern was written."""
    return [f"{name} {domain.documents}" for name, domain in sorted(domains.items())]


def _check(domains: dict[str, Domain], config: PairingConfig) -> None:
    sizes = Counter({name: len(domain.sentences) for name, domain in domains.items()})
    rule = f"`# {config.comment}` against pairing.pattern={config.pattern}"
    if absent := [name for name in config.keep if name not in domains]:
        raise DataError(f"pairing.keep names {', '.join(absent)}, but matching {rule} finds no such sentences.")
    if len(domains) < 2:
        raise DataError(f"At least two domains are needed; found {dict(sizes) or 'none'}, matching {rule}.")
    needed = config.sentences or config.n_folds
    if short := [f"{name} ({size})" for name, size in sizes.most_common() if size < needed]:
        remedy = "Choose domains with pairing.keep, or check pairing.comment, pairing.pattern and pairing.sentences."
        remedy = "Lower pairing.discover or pairing.sentences." if config.discover else remedy
        raise DataError(f"{len(short)} domains have fewer than {needed} sentences: {', '.join(short[:8])}. {remedy}")
