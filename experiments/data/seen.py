"""The sentences behind a model, as the fingerprints that it carries. They include those of its start and teachers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import inspect
from treeshift.experiments.data.copies import Fingerprint
from treeshift.parser.storage.description import SEEN, Description
from treeshift.parser.storage.manifest import damaged

TRAINED, MODEL_LABELLED, SCORED = "trained", "model-labelled", "scored"
_INCOMPLETE = "# incomplete"


class Use(NamedTuple):
    """This says how sentences were used. `train_file` is their file's checksum, if it came with dev or test files."""

    kind: str
    train_file: str = ""


@dataclass(eq=False)
class Seen:
    """Fingerprints by their use. It is not `complete` if some model behind this one did not keep its own."""

    fingerprints: dict[Use, set[Fingerprint]] = field(default_factory=dict)
    complete: bool = True

    def add(self, use: Use, fingerprints: Iterable[Fingerprint]) -> None:
        """Record some sentences."""
        self.fingerprints.setdefault(use, set()).update(fingerprints)

    def inherit(self, other: "Seen") -> None:
        """Record all that is behind another model."""
        for use, fingerprints in other.fingerprints.items():
            self.add(use, fingerprints)
        self.complete &= other.complete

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
    """Return what is known of the sentences behind a model."""
    if SEEN not in model.checksums:
        beside = model.folder.absolute().parent
        adapted = beside / "runs" / model.identity
        return _of_older_run(adapted if adapted.is_dir() else beside, model.identity)
    seen, use = Seen(), Use(TRAINED)
    try:
        for line in (model.folder / SEEN).read_text("ascii").splitlines():
            if line == _INCOMPLETE:
                seen.complete = False
            elif line.startswith("#"):
                use = Use(*line.split()[1:])
            else:
                whole, length, *blocks = line.split()
                seen.add(use, [Fingerprint(whole, int(length), tuple(int(block, 16) & 0xFFFF for block in blocks))])
    except (ValueError, TypeError) as error:
        raise damaged(model.folder, f"{SEEN} cannot be read ({error})") from None
    return seen


def _of_older_run(folder: Path, name: str) -> Seen:
    """Version 0.1 kept a digest of each annotated sentence beside the model, and nothing of model-labelled text."""
    record = inspect(folder, tables=False)[0]
    if record is None or record.name != name or not (folder / SEEN).exists():
        return Seen(complete=False)
    digests = (folder / SEEN).read_text("ascii", "replace").split()
    seen = _by_use(record, [Fingerprint(digest) for digest in digests])
    seen.complete = "unlabelled" not in record.data
    for earlier in record.models_behind:
        seen.inherit(_of_older_run(folder.with_name(earlier), earlier))
    return seen


def _by_use(record: Record, fingerprints: list[Fingerprint]) -> Seen:
    """They stand in the order of the run's treebanks: train, dev and test. Any that cannot be placed count as train."""
    seen = Seen()
    for role, size in record.data.items():
        if role == "unlabelled":
            continue
        if size.name not in record.scores:
            break
        scores, origin = record.scores[size.name], record.origins.get(size.name)
        scored = int(scores.dev["sentences"] + scores.test["sentences"])
        train_file = origin.files["train"].checksum if origin and "train" in origin.files else ""
        seen.add(Use(TRAINED, train_file), fingerprints[: size.sentences])
        seen.add(Use(SCORED), fingerprints[size.sentences : size.sentences + scored])
        fingerprints = fingerprints[size.sentences + scored :]
    seen.add(Use(TRAINED), fingerprints)
    return seen
