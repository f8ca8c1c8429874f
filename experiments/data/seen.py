"""The sentences behind a model, as the fingerprints that it carries. They include those of its start and teachers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from treeshift.experiments.data.duplicates import DuplicateIndex, Fingerprint
from treeshift.parser import migrations
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import SEEN, Description
from treeshift.parser.storage.manifest import damaged

TRAINED, MODEL_LABELLED, SCORED = "trained", "model-labelled", "scored"
_INCOMPLETE = "# incomplete"


class Use(NamedTuple):
    """How a model used some sentences. `train_file` is their file's checksum, if it came with dev or test files."""

    kind: str
    train_file: str = ""


@dataclass(eq=False)
class Seen:
    """Fingerprints of the sentences that a model has seen, by use.

    It is not `complete` if a warm start or teacher did not record its sentences.
    """

    fingerprints: dict[Use, set[Fingerprint]] = field(default_factory=dict)
    complete: bool = True

    def add(self, use: Use, fingerprints: Iterable[Fingerprint]) -> None:
        """Record some sentences."""
        self.fingerprints.setdefault(use, set()).update(fingerprints)

    def inherit(self, other: "Seen") -> None:
        """Add the sentences that another model, such as a warm start or a teacher, has seen."""
        for use, fingerprints in other.fingerprints.items():
            self.add(use, fingerprints)
        self.complete &= other.complete

    def trained_on(self, index: DuplicateIndex) -> Iterator[tuple[Use, set[int]]]:
        """Yield each kind of training use, with the numbers of the indexed sentences that duplicate one so used."""
        for use, fingerprints in self.fingerprints.items():
            if use.kind != SCORED:
                yield use, index.duplicates_of([tuple(fingerprints)])[0]

    def text(self) -> str:
        """Return the content of a model's file: a heading for each use, and then a sorted line for each sentence."""
        lines = [] if self.complete else [_INCOMPLETE]
        for use, fingerprints in sorted(self.fingerprints.items()):
            lines.append(f"# {use.kind} {use.train_file}".rstrip())
            for whole, length, blocks in sorted(fingerprints):
                lines.append(" ".join([whole, str(length), *(f"{block:x}" for block in blocks)]))
        return "".join(f"{line}\n" for line in lines)


@lru_cache(maxsize=8)
def seen_by(model: Description) -> Seen:
    """Return the fingerprints of the sentences that a model, its warm start and its teachers have seen."""
    seen, use = Seen(), Use(TRAINED)
    try:
        if SEEN in model.checksums:
            lines = (model.folder / SEEN).read_text("ascii").splitlines()
        else:
            lines = migrations.earlier_seen_lines(model.folder, model.identity)
        for line in lines:
            if line == _INCOMPLETE:
                seen.complete = False
            elif line.startswith("#"):
                use = Use(*line.split()[1:])
            else:
                whole, length, *blocks = line.split()
                seen.add(use, [Fingerprint(whole, int(length), tuple(int(block, 16) & 0xFFFF for block in blocks))])
    except (ValueError, TypeError, KeyError) as error:
        raise damaged(model.folder, f"{SEEN} cannot be read ({error})") from None
    return seen


def unseen_by(model: Path, sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return the whole trees among these that a model has not trained on."""
    seen = {
        number for _, numbers in seen_by(Description(model)).trained_on(DuplicateIndex(sentences)) for number in numbers
    }
    return [sentence for number, sentence in enumerate(sentences) if number not in seen and not sentence.partial]
