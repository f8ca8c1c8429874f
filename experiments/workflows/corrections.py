"""Trees on their way back from an annotation tool: which of them are checked, and how they join the user's own."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from treeshift.experiments.data import versions
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.locating import by_split, files_at
from treeshift.experiments.data.versions import Version, analysis, text_key
from treeshift.parser.errors import DataError
from treeshift.parser.formats.output import compressing
from treeshift.parser.formats.provenance import CORRECTED, KEY, is_corrected, is_model_labelled
from treeshift.parser.formats.textfile import text_blocks
from treeshift.parser.formats.valid import with_comment
from treeshift.parser.reading import read
from treeshift.parser.sentence import COLUMNS, Sentence, conllu_texts
from treeshift.parser.system.files import replacing
from treeshift.parser.system.overwriting import Outputs

_ADDED = "annotation_checksum"  # the comment by which an added tree is known to be unchanged since
_SAME_TEXT = 0.8  # how alike the texts of one id must be, after a typo has been corrected


@dataclass
class CorrectionCounts:
    """What `data corrected` has done."""

    marked: dict[Path, int]
    unchecked: int  # trees that were passed over
    added: int = 0
    replaced: int = 0
    total: int = 0
    kept: list[str] = field(default_factory=list)  # the places of the user's own trees that differ


class _Edits:
    """Changes to files of trees, which leave every other line as it is. Nothing is written until all are known."""

    def __init__(self) -> None:
        self._replaced: dict[Path, list[tuple[Sentence, Sentence]]] = defaultdict(list)
        self._appended: dict[Path, str] = {}

    def replace(self, path: Path, old: Sentence, new: Sentence) -> None:
        self._replaced[path].append((old, new))

    def append(self, path: Path, text: str) -> None:
        self._appended[path] = text

    def _text(self, path: Path) -> str:
        lines = "".join(text_blocks(path)).split("\n") if path.exists() else []
        for old, new in sorted(self._replaced[path], key=lambda pair: -pair[0].line):
            stop, left = old.line - 1, old.text.count("\n") + 1
            while left:  # blank lines may stand between its comments
                stop, left = stop + 1, left - bool(lines[stop].strip())
            lines[old.line - 1 : stop] = new.text.split("\n")
        text = "\n".join(lines)
        if path in self._appended:
            text = (text.rstrip() + "\n\n" if text.strip() else "") + self._appended[path]
        return text

    def write(self) -> None:
        """Write every changed file under a temporary name, and then rename them all."""
        with ExitStack() as moves:
            for path in dict.fromkeys([*self._replaced, *self._appended]):
                text = self._text(path)
                with moves.enter_context(replacing(path)).open("wb") as raw, compressing(raw, path) as file:
                    file.write(text.encode())


def correct(places: Sequence[Path], trees: Path | None, *, everything: bool) -> CorrectionCounts:
    """Mark the checked trees of these files and folders as corrected, and add them to `trees`, a file or a folder.

    everything: the user has checked all the trees, also those that show no sign of it.
    """
    with ExitStack() as stack:
        if trees:
            real = trees.resolve()
            stack.enter_context(Outputs(real.parent).lock(real.name))
        paths = [path for place in places for path in files_at(str(place), "data corrected")]
        files = _read(versions.without_superseded(list(dict.fromkeys(paths))), for_adding=trees is not None)
        found = versions.versions_in(files)
        checked = _checked(found, files, everything)
        edits, outcome = _Edits(), CorrectionCounts(dict.fromkeys(files, 0), len(found) - len(checked))
        for each in checked:
            version = each.chosen[0]
            if not is_corrected(version.sentence) and (each.is_exported or is_model_labelled(version.sentence)):
                edits.replace(version.path, version.sentence, with_comment(version.sentence, KEY, CORRECTED))
                outcome.marked[version.path] += 1
        if trees:
            _add([each.chosen[0] for each in checked], trees, files, edits, outcome)
        edits.write()
    return outcome


def _read(paths: Sequence[Path], *, for_adding: bool) -> dict[Path, list[Sentence]]:
    """Read files of trees. Sentences with several roots are refused only if they are to be added to a treebank."""
    files = {}
    for path in paths:
        try:
            files[path] = read(path, partial=True) if for_adding else _read_as_it_is(path)
        except DataError:
            if versions.author_of(path) != versions.IMPORTED:  # that may have no trees
                raise
    return files


def _read_as_it_is(path: Path) -> list[Sentence]:
    read(path, extra_roots="parataxis", partial=True)
    return read(path, trees=False)


def _checked(found: Sequence[versions.Versions], files: versions.Files, everything: bool) -> list[versions.Versions]:
    """Return the sentences that count as checked.

    Naming a file of parses says that all of it is checked, unless the user has marked single trees in it. A tool's
    export says for itself which trees somebody has saved.
    """
    partly_marked = {path for path, sentences in files.items() if any(map(is_corrected, sentences))}

    def is_checked(each: versions.Versions) -> bool:
        if everything or not each.is_unchecked:
            return True
        return each.has_person if each.is_exported else each.chosen[0].path not in partly_marked

    checked = list(filter(is_checked, found))
    if differing := [each for each in checked if len(each.chosen) > 1]:
        raise versions.conflict(differing, "Give only the files that count. The first are at:")
    return checked


def _checksum(sentence: Sentence) -> str:
    return digest(map("\t".join, analysis(sentence)))[:8]


def _add(
    checked: Sequence[Version], trees: Path, inputs: versions.Files, edits: _Edits, outcome: CorrectionCounts
) -> None:
    """Add the sentences that `trees` lacks, and replace those that `data corrected` added earlier."""
    own = _own_files(trees)
    if shared := {path.resolve() for path in own} & {path.resolve() for path in inputs}:
        raise DataError(f"{min(shared)} is among the files to add, and also in {trees}. Leave out --add-to.")
    old = {path: read(path, extra_roots="parataxis", partial=True) for path in own}
    known = _KnownTrees([Version(path, sentence, "") for path, sentences in old.items() for sentence in sentences])
    new = []
    for sentence in (version.sentence for version in checked):
        marked = with_comment(with_comment(sentence, KEY, CORRECTED), _ADDED, _checksum(sentence))
        if (earlier := known.take(sentence)) is None:
            new.append(marked)
        elif _checksum(sentence) in (_checksum(earlier.sentence), earlier.sentence.comment(_ADDED)):
            continue
        elif _is_as_added(earlier.sentence) and earlier.sentence.layout == sentence.layout:
            edits.replace(earlier.path, earlier.sentence, marked)
            outcome.replaced += 1
        else:
            outcome.kept.append(earlier.place)
    if new:
        file = _file_for_new_trees(trees, own)
        layout = old[file][-1].layout if old.get(file) else COLUMNS
        edits.append(file, "".join(conllu_texts(((sentence, {}) for sentence in new), layout)))
    outcome.added, outcome.total = len(new), len(new) + sum(map(len, old.values()))


def _is_as_added(sentence: Sentence) -> bool:
    return sentence.comment(_ADDED) == _checksum(sentence)


def _own_files(trees: Path) -> list[Path]:
    if not trees.is_dir():
        return [trees] if trees.exists() and trees.stat().st_size else []
    try:
        return files_at(str(trees), "--add-to")
    except DataError:  # it has none yet
        return []


def _file_for_new_trees(trees: Path, own: list[Path]) -> Path:
    """Return the file to add trees to. In a folder with splits, its name marks it as training data."""
    if not trees.is_dir():
        return trees
    folder = trees if not own or own[0].parent == trees else own[0].parent  # a file at its top would hide the others
    return folder / ("corrected-train.conllu" if "train" in by_split(own, trees) else "corrected.conllu")


class _KnownTrees:
    """The user's existing trees, each of which can be matched to one corrected sentence."""

    def __init__(self, trees: Sequence[Version]) -> None:
        self._by_text, self._by_id = defaultdict[str, list[Version]](list), defaultdict[str, list[Version]](list)
        self._taken: set[Version] = set()
        for tree in trees:
            self._by_text[text_key(tree.sentence)].append(tree)
            if tree.sentence.comment(_ADDED):
                self._by_id[tree.sentence.comment("sent_id") or ""].append(tree)

    def take(self, sentence: Sentence) -> Version | None:
        """Return the earlier version of a sentence. One with the same text and another id is another sentence."""
        own_id, text = sentence.comment("sent_id"), text_key(sentence)
        same_text = self._by_text[text]
        candidates = [
            *(tree for tree in same_text if tree.sentence.comment("sent_id") == own_id),
            *(tree for tree in same_text if not (own_id and tree.sentence.comment("sent_id"))),
            *(tree for tree in self._by_id[own_id or ""] if own_id and _are_alike(text, text_key(tree.sentence))),
        ]
        found = next((tree for tree in candidates if tree not in self._taken), None)
        self._taken.update(filter(None, [found]))
        return found


def _are_alike(text: str, other: str) -> bool:
    return SequenceMatcher(None, text, other).ratio() >= _SAME_TEXT
