"""One version of each sentence, among the several that annotation tools export.

INCEpTION exports `source/DOC`, `annotation/DOC/USER` with the imported trees as the user INITIAL_CAS, and
`curation/DOC/CURATION_USER`. Arborator Grew exports `USER/SAMPLE.conllu`, where a user's file has only the sentences
that they have saved. `validated/` has the accepted trees, and `last/` the newest of each, also if nobody has touched
it. In a single file, `# user_id` and `# timestamp` stand for those folders.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from treeshift.experiments.data.selections import is_selected_parse, selected_parses
from treeshift.parser.errors import DataError
from treeshift.parser.formats.provenance import is_corrected, is_model_labelled, unchecked_problem
from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence

ACCEPTED, NEWEST, IMPORTED = "validated", "last", "INITIAL_CAS"  # the authors that are no annotators
Files = Mapping[Path, Sequence[Sentence]]
Key = tuple[str, int]  # a sentence's id and text, and how often those have come before from its author
_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Version:
    """One author's tree for a sentence."""

    path: Path
    sentence: Sentence
    author: str

    @property
    def place(self) -> str:
        """Return the version's file and line, for messages."""
        return f"{self.path}, line {self.sentence.line}"


@dataclass(frozen=True)
class Versions:
    """All annotations of one sentence. `has_person` is whether the tool's export shows that an annotator saved it."""

    every: list[Version]
    chosen: list[Version]  # several, if they differ and nothing says which counts
    has_person: bool
    is_exported: bool  # it has come through a tool that keeps versions, or that drops the mark of a model's parse

    @property
    def is_accepted(self) -> bool:
        """Return whether the chosen version is curated, validated or marked as corrected."""
        return self.chosen[0].author == ACCEPTED or is_corrected(self.chosen[0].sentence)

    @property
    def is_unchecked(self) -> bool:
        """Return whether it is a model's parse, and nobody has said that it is right."""
        needs_check = self.is_exported and not self.has_person
        return not self.is_accepted and (needs_check or is_model_labelled(self.chosen[0].sentence))


def text_key(sentence: Sentence) -> str:
    """Return a sentence's text without spaces, which correcting its tokens leaves as it is."""
    return "".join("".join(form for form, _, _ in surface(sentence)).split())


def analysis(sentence: Sentence) -> list[list[str]]:
    """Return the columns in which two versions can differ."""
    return [sentence.column(name) for name in ("form", "lemma", "upos", "xpos", "feats", "head", "deprel")]


def _inception_document(path: Path) -> tuple[Path, str] | None:
    """Return the project and the document of a file in an INCEpTION export."""
    if path.parent.parent.name in ("annotation", "curation") and "." in path.parent.name:
        return path.parents[2], path.parent.name
    is_source = path.parent.name == "source" and (path.parents[1] / "annotation" / path.name).is_dir()
    return (path.parents[1], path.name) if is_source else None


def author_of(path: Path) -> str:
    """Return whose trees a file holds: the curator's, the imported ones, or an annotator's, named after the file."""
    path = path.absolute()
    if _inception_document(path):
        if path.parent.parent.name == "curation":
            return ACCEPTED
        return IMPORTED if path.parent.name == "source" or path.name.startswith(f"{IMPORTED}.") else str(path)
    return path.parent.name if path.parent.name in (ACCEPTED, NEWEST) else str(path)


def without_superseded(paths: Sequence[Path]) -> list[Path]:
    """Return the files that need reading. A curated document supersedes its other versions, which may be unfinished."""
    documents = {path: _inception_document(path.absolute()) for path in paths}
    curated = {document for path, document in documents.items() if document and author_of(path) == ACCEPTED}
    return [path for path, document in documents.items() if document not in curated or author_of(path) == ACCEPTED]


def may_have_versions(files: Files) -> bool:
    """Return whether these files may annotate a sentence several times.

    One file of gold trees does not, and needs no search.
    """
    if len(files) > 1 or any(author_of(path) != str(path.absolute()) for path in files):
        return True
    (sentences,), parses = files.values(), selected_parses()
    ids = [found for sentence in sentences if (found := sentence.comment("sent_id"))]
    return len(set(ids)) < len(ids) or any(is_model_labelled(s) or is_selected_parse(s, parses) for s in sentences)


def versions_in(files: Files) -> list[Versions]:
    """Return each sentence's alternative annotations, in the order of the files."""
    keyed = {path: list(_keyed(path, sentences)) for path, sentences in files.items()}
    parses, found = selected_parses(), []
    for paths in _documents(keyed):
        by_key: dict[Key, list[Version]] = defaultdict(list)
        for key, version in (entry for path in paths for entry in keyed[path]):
            by_key[key].append(version)
        counts = Counter(author for every in by_key.values() for author in {version.author for version in every})
        complete = {author for author, count in counts.items() if count == len(by_key)}
        found += [_resolved(every, complete, len(counts) > 1, parses) for every in by_key.values()]
    order = {path: number for number, path in enumerate(files)}
    return sorted(found, key=lambda each: (order[each.chosen[0].path], each.chosen[0].sentence.line))


def _keyed(path: Path, sentences: Sequence[Sentence]) -> Iterator[tuple[Key, Version]]:
    """Yield a file's trees, each with the key of the sentence that it annotates.

    A repeated text is a separate sentence, unless it repeats a `sent_id` with a different tree, which makes it a
    revision.
    """
    author, earlier = author_of(path), defaultdict[tuple[str, str], list[Sentence]](list)
    for sentence in sentences:
        version = Version(path, sentence, sentence.comment("user_id") or author)
        sentence_id = sentence.comment("sent_id") or ""
        name = sentence_id if sentence_id and sentence.comment("user_id") else f"{sentence_id} {text_key(sentence)}"
        before = earlier[version.author, name]
        is_revision = sentence_id and any(analysis(other) != analysis(sentence) for other in before)
        yield (name, 0 if is_revision else len(before)), version
        before.append(sentence)


def _documents(keyed: dict[Path, list[tuple[Key, Version]]]) -> list[list[Path]]:
    """Group the files that annotate one document, which is when the larger has most of the other's sentences."""
    groups: list[list[Path]] = []
    owners: dict[Key, set[int]] = defaultdict(set)
    for path in sorted(keyed, key=lambda path: -len(keyed[path])):
        keys = {key for key, _ in keyed[path]}
        shared = Counter(number for key in keys for number in owners[key]).most_common(1)
        number = shared[0][0] if shared and 2 * shared[0][1] > len(keys) else len(groups)
        if number == len(groups):
            groups.append([])
        groups[number].append(path)
        for key in keys:
            owners[key].add(number)
    return [sorted(paths, key=list(keyed).index) for paths in groups]


def _resolved(every: list[Version], complete: set[str], has_authors: bool, parses: dict[str, set[str]]) -> Versions:
    """Choose the gold one among a sentence's versions. `complete` has the authors who annotated its whole document."""
    named = [version for version in every if version.author not in (ACCEPTED, NEWEST, IMPORTED)]
    # Imported trees are there for every sentence. So whoever lacks some, or stands beside another author, is a person.
    imported = [version for version in every if version.author == IMPORTED or _is_parse(version, parses)]
    saved = [version for version in named if version.author not in complete]
    changed = [version for version in named if version not in imported and _differs(version, imported)]
    newest = [version for version in every if version.author == NEWEST] or _newest_by_time(named)
    ranks = (
        [version for version in every if version.author == ACCEPTED],
        [version for version in every if is_corrected(version.sentence)],
        newest,
        changed,
        saved,
        every,
    )
    chosen = _distinct(next(filter(None, ranks)))
    is_marked = any(is_model_labelled(version.sentence) for version in every)
    if any(version.author == IMPORTED for version in every):  # INCEpTION writes every sentence for each annotator
        return Versions(every, chosen, bool(changed), True)
    if is_marked and (has_authors or newest):
        has_person = bool(saved or changed) or len(named) > 1 or len(_distinct(every)) > 1
        return Versions(every, chosen, has_person, True)
    return Versions(every, chosen, chosen[0] not in imported, bool(imported) and not is_marked)


def _is_parse(version: Version, parses: dict[str, set[str]]) -> bool:
    return is_selected_parse(version.sentence, parses)


def _differs(version: Version, others: Sequence[Version]) -> bool:
    return bool(others) and all(analysis(version.sentence) != analysis(other.sentence) for other in others)


def _newest_by_time(versions: Sequence[Version]) -> list[Version]:
    with suppress(ValueError):
        times = [float(version.sentence.comment("timestamp") or "") for version in versions]
        return [version for version, time in zip(versions, times) if time == max(times)] if times[1:] else []
    return []


def _distinct(versions: Sequence[Version]) -> list[Version]:
    if len(versions) == 1:
        return list(versions)
    by_analysis = {repr(analysis(version.sentence)): version for version in reversed(versions)}
    return list(by_analysis.values())[::-1]


def conflict(sentences: Sequence[Versions], remedy: str) -> DataError:
    """Return the error for sentences that have several different trees, none of them marked as the gold one."""
    lines = [" and ".join(version.place for version in _distinct(each.every)) for each in sentences[:_MOST_NAMED]]
    heading = f"{len(sentences):,} sentences have several versions, and none is curated or validated. {remedy}"
    return DataError("\n  ".join([heading, *lines]))


def gold_versions(files: Files) -> list[Version]:
    """Return the one gold version of each sentence, or raise if any has none."""
    found = versions_in(files)
    differing = [each for each in found if not each.is_accepted and len(_distinct(each.every)) > 1]
    if differing:
        raise conflict(
            differing,
            "Curate them in your annotation tool, or let `treeshift data corrected FOLDER --add-to TREES` take the "
            "corrected ones. The first are at:",
        )
    if unchecked := [each.chosen[0] for each in found if each.is_unchecked]:
        raise DataError(str(unchecked_problem([version.sentence for version in unchecked], str(unchecked[0].path))))
    return [each.chosen[0] for each in found]
