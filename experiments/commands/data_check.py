"""`treeshift data check`: the sizes, labels, overlap and problems of CoNLL-U files."""

import os
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from treeshift.experiments.display import print_table
from treeshift.parser.errors import DataError

if TYPE_CHECKING:
    from treeshift.parser.sentence import Sentence


def check(places: Annotated[list[str], Argument(metavar="FILE", help="CoNLL-U files, or folders of them.")]) -> None:
    """Check your own files, and show their sizes, their labels and the sentences that they share."""
    from treeshift.experiments.data import versions
    from treeshift.experiments.data.locating import files_at
    from treeshift.parser.reading import read_leniently

    files: dict[str, list[Sentence]] = {}
    problems: list[str] = []
    unsound = False
    for place in places:
        read = {}
        for path in versions.without_superseded(files_at(place, "data check")):
            try:
                read[path], found = read_leniently(path)
            except DataError as error:
                found = [error]  # type: ignore[list-item]
            if versions.author_of(path) != versions.IMPORTED:
                problems += map(str, found)
                unsound |= bool(found)
        files |= {str(path): sentences for path, sentences in _gold_trees(read, problems).items() if sentences}
    if files:
        _describe(files)
    if problems:
        hint = (
            " To train on the well-formed sentences of a training file, set skip_bad=true." if unsound and files else ""
        )
        raise DataError("\n".join([*problems, f"Problems: {len(problems):,}.{hint}"]))
    print("\nNo problems.")


def _gold_trees(files: dict[Path, list["Sentence"]], problems: list[str]) -> dict[Path, list["Sentence"]]:
    """Return the sentences that training would read of a folder's files, each split by itself; or add the problem."""
    from treeshift.experiments.data import versions
    from treeshift.experiments.data.locating import by_split

    gold: dict[Path, list[Sentence]] = {path: [] for path in files}
    folder = Path(os.path.commonpath([path.parent for path in files])) if files else Path()
    splits = by_split(list(files), folder).values()
    for paths in (*splits, [path for path in files if not any(path in split for split in splits)]):
        try:
            for version in versions.gold_versions({path: files[path] for path in paths}):
                gold[version.path].append(version.sentence)
        except DataError as error:
            problems.append(str(error))
            gold |= {path: files[path] for path in paths}
    return gold


def _describe(files: dict[str, list["Sentence"]]) -> None:
    from treeshift.experiments.data.duplicates import spellings_of, without_duplicates

    texts = {path: {spellings_of(sentence)[0] for sentence in sentences} for path, sentences in files.items()}
    labels = {path: Counter(label for s in sentences for label in s.labels) for path, sentences in files.items()}
    print_table(
        ("file", "sentences", "words", "longest", "repeats", "labels", "tags"),
        (
            (
                *(path, len(sentences), sum(map(len, sentences)), max(map(len, sentences))),
                *(len(sentences) - len(texts[path]), len(labels[path])),
                " ".join(c.upper() for c in ("upos", "xpos") if any(s.has_tags(c) for s in sentences)) or "none",
            )
            for path, sentences in files.items()
        ),
    )
    everywhere = set.intersection(*map(set, labels.values()))
    print(f"\nLabels{' in every file' if len(files) > 1 else ''}: {' '.join(sorted(everywhere))}")
    for path, counts in labels.items():
        if own := sorted(counts.keys() - everywhere):
            print(f"Also in {path}: {', '.join(f'{label} ({counts[label]})' for label in own)}")
    if len(files) > 1:
        shared = (
            (a, b, len(files[a]) - len(without_duplicates(files[a], of=files[b]))) for a, b in permutations(files, 2)
        )
        rows = [(a, b, count, 100 * count / len(files[a])) for a, b, count in shared if count]
        print("\nOverlap, ignoring case, punctuation, tokenisation, mentions and links:" + ("" if rows else " none."))
        if rows:
            print_table(("sentences of", "also in", "count", "%"), rows)
