"""Which files on disk make up a treebank."""

import glob
import re
from contextlib import suppress
from pathlib import Path

from treeshift.conf.schema import TreebankConfig
from treeshift.experiments.data.catalogue import CATALOGUE, DEFAULT_RELEASE, SPLITS, CatalogueEntry
from treeshift.experiments.data.download import download, download_treebank
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.guessing import is_annotated, read_opening
from treeshift.parser.formats.textfile import text_blocks
from treeshift.parser.system.files import is_hidden

Files = dict[str, list[Path]]  # by split; or all under UNSPLIT
UNSPLIT = "all"
_ANNOTATED = re.compile(r"[^.].*\.(conll\w*|cupt)(\.(gz|xz|bz2|zst))?", re.I)
_EITHER = "either"  # a held-out split that is called neither dev nor test
_SPELLINGS = {
    "train": "train|training",
    "dev": "dev|devel|development|val|valid|validation",
    "test": "test|testing",
    _EITHER: "eval|evaluation|held|heldout|holdout",
}


def files_at(place: str, key: str) -> list[Path]:
    """Return a file, the annotated files in a folder, or those that match a pattern, in name order."""
    path = Path(place).expanduser()
    if path.is_dir():
        if found := _annotated(path):
            return found
        raise DataError(f"{key}: {path} holds no .conllu, .conll or .cupt file.")
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path)))) or [path]  # noqa: PTH207


def _visible(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match, but for hidden ones and those in hidden folders."""
    found = (path for path in folder.glob(pattern) if path.is_file())
    return sorted(path for path in found if not is_hidden(path, folder))


def _annotated(folder: Path) -> list[Path]:
    """Return the annotated files at a folder's top; or, if there are none, those in its subfolders."""
    for pattern in ("*", "**/*"):
        if found := [path for path in _visible(folder, pattern) if _ANNOTATED.fullmatch(path.name)]:
            return found
    return []


def files_in(folder: Path, key: str) -> tuple[Files, list[Path]]:
    """Return a folder's files by the split that their names give, and the annotated files that are left over."""
    if not folder.is_dir():
        raise MissingDataError(f"{key}: {folder} is not a folder.")
    files = by_split(files_at(str(folder), key), folder)
    used = {path for paths in files.values() for path in paths}
    return files, [path for path in _visible(folder, "**/*") if path not in used and _holds_trees(path)]


def by_split(paths: list[Path], folder: Path) -> Files:
    """Return a folder's files by the split that their names give."""
    files: Files = {}
    for path in paths:
        words = re.findall(r"[a-z]+", str(path.relative_to(folder)).lower())
        named = [split for word in words for split, spelling in _SPELLINGS.items() if re.fullmatch(spelling, word)]
        plain = [split for split in named if split != _EITHER]
        files.setdefault((plain or named or [UNSPLIT])[-1], []).append(path)
    unnamed = files.pop(UNSPLIT, [])
    if 2 * len(unnamed) > len(paths) and not files.keys() >= set(SPLITS):
        return {UNSPLIT: paths}  # documents, of which one may be about trains or tests
    if held_out := files.pop(_EITHER, None):
        files.setdefault("dev" if "test" in files else "test", held_out)
    return files


def _holds_trees(path: Path) -> bool:
    if path.suffix.lower() in (".txt", ".tsv"):
        with suppress(DataError):
            return is_annotated("".join(read_opening(text_blocks(path))))
    return bool(_ANNOTATED.fullmatch(path.name))


def catalogued(entry: CatalogueEntry, config: TreebankConfig, split: str, data_dir: Path, *, downloads: bool) -> Path:
    """Return the file of a catalogued treebank's split. It is downloaded if it is missing and downloads are allowed."""
    release = config.release or entry.release
    path = data_dir / f"ud-treebanks-v{release}" / entry.repository / entry.file_name(split)
    if not path.exists():
        if not downloads:
            raise MissingDataError(f"{path} is missing; it would be downloaded ({entry.licence}).")
        download(entry, release, split, path)
    return path


def released(repository: str, release: str | None, data_dir: Path, *, downloads: bool) -> tuple[Path, str]:
    """Return a UD treebank's folder and release. The default release is the newest one on disk."""
    here = {path.parent.name.removeprefix("ud-treebanks-v") for path in data_dir.glob(f"ud-treebanks-v*/{repository}")}
    release = release or max(here, key=lambda text: [*map(int, re.findall(r"\d+", text))], default=DEFAULT_RELEASE)
    folder = data_dir / f"ud-treebanks-v{release}" / repository
    if not folder.is_dir():
        if not downloads:
            raise MissingDataError(f"{folder} is missing; it would be downloaded.")
        download_treebank(repository, release, folder)
    return folder, release


def short_name(ud: str | None) -> str | None:
    """Return the catalogue's name for a treebank if it has one, and otherwise the name as it was given."""
    return next((name for name, entry in CATALOGUE.items() if entry.repository == ud), ud)
