"""A run's result as typed fields, with its one reader and its one writer. docs/runs.md describes the format."""

import hashlib
import json
from typing import Any

import msgspec
from msgspec import Struct, convert
from msgspec.structs import replace

from treeshift.parser.errors import DataError
from treeshift.parser.files import sealed, unsealed

FORMAT = 1  # of result.json, and of an export's lines


class NewerFormatError(DataError):
    """A later release wrote the record."""


class _Fields(Struct, frozen=True, omit_defaults=True):
    pass


class Named(_Fields, frozen=True):
    """This is what analysis reads of a recipe, a weighting, a task schedule or a sampler."""

    name: str | None = None  # a user's own component may have none
    favour: str | None = None  # of a sampler


class Method(_Fields, frozen=True):
    """This is what analysis reads of a run's method."""

    name: str
    trains_on: str = "all"
    head_per_treebank: bool = False
    shared_mlp: bool = True
    domain_dim: int = 0


class Embedding(_Fields, frozen=True):
    """This is what analysis reads of a run's embedding."""

    name: str
    tags: str | None = None


class SideIdentity(_Fields, frozen=True):
    """This identifies the sentences that fill one role of a run."""

    name: str
    size: int | str
    version: str
    evaluation: str | None = None  # absent in cross-validation
    subset: str = "first"
    without: str | None = None  # the target, for the other domains
    leak: bool = False
    fold: int | str | None = None  # of a cross-validated small treebank; or "all"
    without_copies: str | None = None  # a digest of its training sentences, if some were left out


class FoldRecord(_Fields, frozen=True):
    """This is how a corpus's folds were made, and which one the run is."""

    kind: str
    fold: int


class Settings(_Fields, frozen=True):
    """`hashed` is a run's whole identity as it is written, and the other fields are what analysis reads of it."""

    hashed: dict[str, Any]
    method: Method
    embedding: Embedding
    recipe: Named
    seed: int
    data: dict[str, SideIdentity]  # by role
    w: int | float | None = None
    mu: int | float | None = None
    max_updates: int | None = None
    loss_weight: Named | None = None
    sampling_weight: Named | None = None
    task_schedule: Named | None = None
    folds: FoldRecord | None = None
    init: str | None = None

    @classmethod
    def of(cls, hashed: dict[str, Any]) -> "Settings":
        """Read the settings that a run's hash covers."""
        return convert({**hashed, "hashed": hashed}, cls)


class Measures(dict[str, float]):
    """These are the scores on one split, by name: "las", "uas", "words", and whatever further predictors report."""

    def __init__(self, by_name: dict[str, float]) -> None:
        super().__init__(convert(by_name, dict[str, int | float]))
        if absent := {"las", "words"} - self.keys():
            raise KeyError(min(absent))

    @property
    def las(self) -> float:
        """Return the labelled attachment score, in percent."""
        return self["las"]

    @property
    def words(self) -> int:
        """Return the number of words that were scored."""
        return int(self["words"])


class Splits(_Fields, frozen=True):
    """These are one treebank's scores on dev and test. They can be read as `.test` or as `["test"]`."""

    dev: Measures
    test: Measures

    def __getitem__(self, split: str) -> Measures:
        return {"dev": self.dev, "test": self.test}[split]


class Joint(_Fields, frozen=True):
    """These are the scores of the one checkpoint that was best for all treebanks together."""

    updates: int
    scores: dict[str, Splits]


class TargetRecord(_Fields, frozen=True):
    """This is what a run records of a treebank that it is scored on."""

    name: str
    role: str
    version: str | None
    evaluation: str
    selected_on: str
    updates_to_best: int
    sentences_to_best: int
    fold: int | None = None  # of a cross-validated small treebank
    calibration: list[float] | None = None  # of its confidence there, for the model that trains on all folds
    seen_before: int = 0  # dev and test sentences that are left out, since a warm start or a teacher trained on them


class Size(_Fields, frozen=True):
    """This is how much of one treebank a run trained on."""

    name: str
    sentences: int
    words: int


class File(_Fields, frozen=True, kw_only=True):
    """This is one file of a treebank."""

    path: str | None = None  # exports leave it out
    checksum: str
    sentences: int


class Origin(_Fields, frozen=True, kw_only=True):
    """An origin says where a treebank came from, and whether it is what its name says."""

    release: str | None
    stand_in: str | None
    synthetic: bool = False
    skipped: int
    files: dict[str, File]
    labelled_by: list[str] = []  # the teachers, if its trees are a model's
    copies: int = 0  # training sentences that were dropped, since they match dev or test
    language: str | None = None  # as its files' names have it
    licence: str | None = None  # as its README states it


class Hardware(_Fields, frozen=True, kw_only=True):
    """This is the machine that finished a run."""

    device: str
    processor: str
    instructions: str | None = None
    threads: int
    system: str


class Cost(_Fields, frozen=True):
    """This is what a run took, until it stopped."""

    updates: int
    sentences: int
    words: int
    seconds: float
    cpu_seconds: float
    peak_memory_mb: int
    parameters: int
    features_computed: int


class Record(_Fields, frozen=True):
    """A record is the content of result.json.

    `targets` and both kinds of scores are by a *key*: the treebank's name, with a suffix if that was taken.
    """

    format: int
    name: str
    finished: str
    settings: Settings
    data: dict[str, Size]  # by role
    origins: dict[str, Origin]
    natural_share: float
    recipe: dict[str, Any]
    versions: dict[str, str]
    hardware: Hardware
    cost: Cost
    resumed_from_update: int
    targets: dict[str, TargetRecord]
    joint: Joint
    scores: dict[str, Splits]
    files: dict[str, str] = {}  # checksums, by path within the run's directory
    lineage: dict[str, str] = {}  # "init" and "unlabelled", by names that a small treebank's folds share
    encoder_files: str | None = None  # a digest of the hub model that it was trained with

    @property
    def models_behind(self) -> list[str]:
        """Return the names of its warm start and its teachers."""
        teachers = [name for origin in self.origins.values() for name in origin.labelled_by]
        return [self.settings.init, *teachers] if self.settings.init else teachers

    def without_paths(self) -> "Record":
        """Return the record without anything that names a file of this machine."""
        origins = {
            name: replace(origin, files={split: replace(file, path=None) for split, file in origin.files.items()})
            for name, origin in self.origins.items()
        }
        return replace(self, origins=origins, files={})

    def only(self, keys: list[str]) -> "Record":
        """Return the record with the scores on just these targets."""
        joint = replace(self.joint, scores={key: self.joint.scores[key] for key in keys})
        return replace(
            self, joint=joint, scores={k: self.scores[k] for k in keys}, targets={k: self.targets[k] for k in keys}
        )

    def key_of(self, name: str, version: str | None, evaluation: str) -> str | None:
        """Return where this run keeps its scores on that very treebank, if it has any."""
        wanted = name, version, evaluation
        return next((key for key, t in self.targets.items() if (t.name, t.version, t.evaluation) == wanted), None)

    def free_key(self, name: str, version: str | None, evaluation: str) -> str:
        """Return a key for one more treebank: its name, with a suffix if that is taken."""
        suffix = hashlib.sha256(f"{version}\n\n{evaluation}".encode()).hexdigest()[:6]
        return f"{name}-{suffix}" if name in self.scores else name

    def lacks(self, other: "Record") -> list[str]:
        """Return the keys of the other's targets that this record has no scores on."""
        return [key for key, t in other.targets.items() if not self.key_of(t.name, t.version, t.evaluation)]

    def with_target_of(self, other: "Record", key: str, own_key: str) -> "Record":
        """Return the record with the other's scores on one treebank, under `own_key`."""
        origins = {own_key: other.origins[key]} if key in other.origins else {}
        return self.with_target(own_key, other.targets[key], other.scores[key], origins)

    def with_target(self, key: str, target: TargetRecord, scores: Splits, origins: dict[str, Origin]) -> "Record":
        """Return the record with scores on one more treebank, from the one checkpoint that such a run has."""
        return replace(
            self,
            origins=self.origins | origins,
            targets=self.targets | {key: target},
            joint=replace(self.joint, scores=self.joint.scores | {key: scores}),
            scores=self.scores | {key: scores},
        )


def read_record(content: bytes, place: object) -> Record:
    """Read a record from its JSON, or raise a DataError that names `place`."""
    try:
        plain = json.loads(content)
        if plain["format"] <= FORMAT:
            plain = unsealed(plain)
            plain["settings"] = {**plain["settings"], "hashed": plain["settings"]}
            record = convert(plain, Record, dec_hook=lambda kind, value: kind(value))
            unscored = any(side.fold == "all" for side in record.settings.data.values())
            if (
                not (record.scores or unscored)
                or not record.targets.keys() == record.scores.keys() == record.joint.scores.keys()
            ):
                raise ValueError("its scores and targets differ")
            return record
    except (ValueError, LookupError, TypeError) as error:
        raise DataError(f"{place} is damaged, or is not a run's record ({error}).") from None
    raise NewerFormatError(f"{place} has format {plain['format']}, newer than this release reads. Upgrade treeshift.")


def record_text(record: Record, *, one_line: bool = False) -> str:
    """Return a record as JSON, with its checksum."""
    plain = msgspec.to_builtins(record)
    plain["settings"] = record.settings.hashed
    layout: dict[str, Any] = {"separators": (",", ":")} if one_line else {"indent": 1}
    return json.dumps(sealed(plain), ensure_ascii=False, allow_nan=False, **layout) + "\n"
