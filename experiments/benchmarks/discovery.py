"""The groups that pairing.discover finds in EWT + GUM, against their true genres."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import entropy

from treeshift.analysis.stats.similarity import rank
from treeshift.conf.schema import PairingConfig, TreebankConfig
from treeshift.experiments.benchmarks.harness import Row, print_rows
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.domains import collect
from treeshift.experiments.data.texts import Allowed
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.sentence import Sentence

_GENRE = re.compile(r"(?:GUM_)?([a-z]+)")
_SAMPLE = 200  # sentences of a target


def _genre(sentence: Sentence) -> str:
    found = _GENRE.match(sentence.comment("sent_id") or "")
    return found[1] if found else ""


def _row(library: Library, count: int) -> Row:
    config = PairingConfig(sources={name: TreebankConfig(ud=name) for name in ("ewt", "gum")}, discover=count)
    groups = {name: domain.sentences for name, domain in collect(config, library, Allowed()).domains.items()}
    counts = {name: Counter(map(_genre, sentences)) for name, sentences in groups.items()}
    genres = sum(counts.values(), Counter[str]())
    table = np.array([[own[genre] for genre in genres] for own in counts.values()])
    apart = entropy(table.sum(0)) + entropy(table.sum(1))

    def shares() -> Iterator[float]:
        """Measure how well discovered domains match a genre, whose first sentences are held out as the target."""
        for genre in genres:
            own = [s for sentences in groups.values() for s in sentences if _genre(s) == genre]
            target = sorted(own, key=lambda s: s.comment("sent_id") or "")[:_SAMPLE]
            taken = {s.text for s in target}
            rest = {name: [s for s in sentences if s.text not in taken] for name, sentences in groups.items()}
            nearest = rest[rank(target, rest, "characters")[1][0][0]]
            yield sum(_genre(s) == genre for s in nearest) / len(nearest)

    purity, information = table.max(1).sum() / table.sum(), 2 * (apart - entropy(table.ravel())) / apart
    return count, f"{purity:.0%}", f"{information:.2f}", f"{fmean(shares()):.0%}", f"{1 / len(genres):.0%}"


def run(options: Namespace, folder: Path) -> None:
    """Print how well the groups that are found agree with the genres."""
    library = Library(data_root(None), downloads=True)
    header = ("Groups", "Purity", "Normalised mutual information", "The target's genre in its nearest group", "In all")
    print_rows(header, (_row(library, count) for count in (5, 10, 17)))
