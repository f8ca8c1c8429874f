"""`treeshift data`, `data check`, `data similar` and `cache`."""

import os
import shutil
from collections import Counter
from itertools import permutations
from pathlib import Path

from treeshift.analysis.stats.similarity import rank
from treeshift.conf.schema import Config, TreebankConfig
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data import versions
from treeshift.experiments.data.caches import cache_root, data_root
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
from treeshift.experiments.data.duplicates import spellings_of, without_copies
from treeshift.experiments.data.locating import by_split, files_at
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.data.parts import Pairing
from treeshift.experiments.data.texts import Allowed
from treeshift.experiments.data.treebanks import Library
from treeshift.experiments.display import file_size, print_table
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.reading import read_leniently
from treeshift.parser.sentence import Sentence
from treeshift.parser.system.locks import locked


def _configs(overrides: list[str]) -> list[Config]:
    from treeshift.experiments.launch.sweeper import open_session

    with open_session(overrides) as session:
        return [checked(point.config) for point in session.points()]


def fetch(words: list[str]) -> None:
    """Download the named treebanks or those of a pairing, and print where they are."""
    names = [word for word in words if "=" not in word]
    if unknown := [name for name in names if name not in CATALOGUE and not name.startswith("UD_")]:
        raise SettingsError(
            f"There is no treebank {unknown[0]!r}; there are {', '.join(CATALOGUE)}, "
            "and names like UD_Italian-VIT. For a file, use `data check`."
        )
    configs = _configs([word for word in words if "=" in word])
    library, pairings = Library(data_root(configs[0].data_dir), downloads=True), Pairings(downloads=True)
    origins = {
        name: library.treebank(TreebankConfig(ud=name), name, Allowed(skip_bad=configs[0].skip_bad)).origin
        for name in names
    }
    for config in () if names else configs:
        origins |= {
            name: origin
            for dataset in pairings.get(config).datasets.values()
            for name, origin in dataset.origins.items()
        }
    rows = [
        (
            name,
            f"UD {origin.release}" if origin.release else origin.stand_in and f"stand-in: {origin.stand_in}",
            *(origin.files[split].sentences if split in origin.files else None for split in (*SPLITS, "all")),
            CATALOGUE[name].licence if name in CATALOGUE else None,
            Path(str(next(iter(origin.files.values())).path)).parent,
        )
        for name, origin in origins.items()
    ]
    print_table(("treebank", "release", *SPLITS, "unsplit", "licence", "folder"), rows)


def check(places: list[str]) -> None:
    """Print the sizes, labels and overlap of some files, and raise if they have problems."""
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


def _gold_trees(files: dict[Path, list[Sentence]], problems: list[str]) -> dict[Path, list[Sentence]]:
    """Return the sentences that training would read of a folder's files, each split by itself; or add the problem."""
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


def _describe(files: dict[str, list[Sentence]]) -> None:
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
        shared = ((a, b, len(files[a]) - len(without_copies(files[a], of=files[b]))) for a, b in permutations(files, 2))
        rows = [(a, b, count, 100 * count / len(files[a])) for a, b, count in shared if count]
        print("\nOverlap, ignoring case, punctuation, tokenisation, mentions and links:" + ("" if rows else " none."))
        if rows:
            print_table(("sentences of", "also in", "count", "%"), rows)


def similar(items: list[str]) -> None:
    """Print the candidate sources in the order of their likeness to a sample."""
    paths = [item for item in items if "=" not in item or Path(item).exists()]
    overrides = [item for item in items if item not in paths]
    sources = {path: list(stream_unparsed(path)) for path in paths}
    target = sources.pop(paths[0]) if paths else None
    if overrides:
        config = _configs(overrides)[0]
        pairing: Pairing = Pairings(downloads=True).get(config)
        parts = {part.name: part.train for dataset in pairing.datasets.values() for part in dataset.parts if part.train}
        if target is None or config.domain:
            own = parts.pop(pairing.datasets["small"].name)
            target = target or own
        sources |= parts
    if not target or not sources:
        raise DataError("Give a sample of the target, and then candidate files or a pairing.")
    feature, ranking = rank(target, sources)
    print_table(
        ("source", "sentences", f"divergence of {feature} trigrams"),
        ((n, len(sources[n]), f"{d:.4f}") for n, d in ranking),
    )
    if overrides and ranking[0][0] not in paths and len(sources) > 1:
        print(f"To train without the target's trees: sampling_weight.favour={ranking[0][0]} mu=0.35")


def cache(*, clear: bool) -> None:
    """Print the size of each cache, or clear those that can be made again."""

    def size(folder: Path) -> int:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    made = [*sorted(cache_root().glob("features/*/")), *cache_root().glob("sentences/")]
    made += [*cache_root().glob("tokenisers/"), *cache_root().glob("labels/"), *cache_root().glob("sources/")]
    rows = [(folder, file_size(size(folder))) for folder in (*made, *cache_root().glob("ud/"))]
    if clear:
        freed = sum(map(size, made))
        for folder in made:
            with locked(folder / ".lock"):
                shutil.rmtree(folder)
        print(f"Deleted {file_size(freed)}. Downloaded treebanks are kept.")
    elif rows:
        print_table(("cache", "size"), rows)
    else:
        print(f"{cache_root()} is empty.")
