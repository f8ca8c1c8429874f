"""A run's result as typed fields, with its one reader and its one writer. docs/sweeps.md describes the format."""

import json
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec import Struct, convert
from msgspec.structs import replace

from treeshift.parser import migrations
from treeshift.parser.errors import DataError
from treeshift.parser.system.json_checksums import sealed, unsealed

FORMAT = 3  # of result.json, and of an export's lines


class NewerFormatError(DataError):
    """A later release wrote the record."""


class _Fields(Struct, frozen=True, omit_defaults=True):
    pass


class Named(_Fields, frozen=True):
    """What analysis reads of a recipe, a weighting, a task schedule or a sampler."""

    name: str | None = None  # a user's own component may have none
    favour: str | None = None  # of a sampler


class Method(_Fields, frozen=True):
    """What analysis reads of a run's method."""

    name: str
    trains_on: str = "all"
    head_per_treebank: bool = False
    shared_mlp: bool = True
    domain_dim: int = 0


class Embedding(_Fields, frozen=True):
    """What analysis reads of a run's embedding."""

    name: str
    tags: str | None = None


class DatasetRecord(_Fields, frozen=True):
    """What analysis reads of the sentences that fill one role of a run."""

    name: str
    size: int | str
    version: str  # a digest of the files, and of their folds
    evaluation: str | None = None  # a digest of the dev and test sentences
    subset: str = "first"
    without: str | None = None  # the target, for the other domains
    leak: bool = False
    fold: int | str | None = None  # of a cross-validated small treebank; or "all"


class FoldRecord(_Fields, frozen=True):
    """How a corpus's folds were made, and which one the run is."""

    kind: str
    fold: int


class Settings(_Fields, frozen=True):
    """A run's settings.

    `whole` has all of them as stored, and the other fields are typed views of those that analysis reads.
    """

    whole: dict[str, Any]
    method: Method
    embedding: Embedding
    recipe: Named
    seed: int
    data: dict[str, DatasetRecord]  # by role
    w: int | float | None = None
    mu: int | float | None = None
    max_updates: int | None = None
    loss_weight: Named | None = None
    sampling_weight: Named | None = None
    task_schedule: Named | None = None
    folds: FoldRecord | None = None
    init: str | None = None

    @classmethod
    def of(cls, whole: dict[str, Any]) -> "Settings":
        """Read a run's settings."""
        return convert({**whole, "whole": whole}, cls)


class Measures(dict[str, float]):
    """The scores on one split, by name: "las", "uas", "words", and whatever further predictors report."""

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
    """One treebank's scores on dev and test. They can be read as `.test` or as `["test"]`."""

    dev: Measures
    test: Measures

    def __getitem__(self, split: str) -> Measures:
        return {"dev": self.dev, "test": self.test}[split]


class Joint(_Fields, frozen=True):
    """The scores of the one checkpoint that was best for all treebanks together."""

    updates: int
    scores: dict[str, Splits]


class TargetRecord(_Fields, frozen=True):
    """What a run records of a treebank that it is scored on."""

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
    """How much of one treebank a run trained on."""

    name: str
    sentences: int
    words: int


class File(_Fields, frozen=True, kw_only=True):
    """One file of a treebank."""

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
    """The machine that finished a run."""

    device: str
    processor: str
    instructions: str | None = None
    threads: int
    system: str


class Cost(_Fields, frozen=True):
    """The updates, words, time and memory that a run used."""

    updates: int
    sentences: int
    words: int
    seconds: float
    cpu_seconds: float
    peak_memory_mb: int
    parameters: int
    features_computed: int


class Tables(_Fields, frozen=True):
    """The run and treebank names under which a run's tables are stored, where they differ from the run's own."""

    run: str
    treebank: str


class Launch(_Fields, frozen=True):
    """What it takes to repeat a run, besides its settings."""

    inputs: dict[str, Any]  # the part of its config that names and selects its data
    cwd: str | None = None  # where relative paths start. Exports leave it out
    commit: str | None = None  # of the git repository that it was launched in
    dirty: bool = False  # that repository had uncommitted changes

    def without_paths(self) -> "Launch":
        """Return a copy in which each path outside the project's folder is reduced to its file name."""

        def shared(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: shared(item) for key, item in value.items() if key != "data_dir"}
            if isinstance(value, list):
                return list(map(shared, value))
            return PurePath(value).name if isinstance(value, str) and value.startswith(("/", "~", "..")) else value

        return replace(self, inputs=shared(self.inputs), cwd=None)


class RunPlan(_Fields, frozen=True):
    """What is known of a run before it has finished."""

    name: str
    settings: dict[str, Any]
    recipe: dict[str, Any]
    launch: Launch
    work: float = 0  # its expected cost, in a unit that the runs of one sweep share


class Record(_Fields, frozen=True):
    """A record is the content of result.json. `targets` and both kinds of scores are by the treebank's name."""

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
    lineage: dict[str, str] = {}  # labels for "init" and "unlabelled", which a small treebank's folds share
    encoder_files: str | None = None  # a digest of the hub model that it was trained with
    model: str | None = None  # if it only scored a saved model, the name of the run that trained it
    tables: Tables | None = None
    launch: Launch | None = None  # formats 1 and 2 have none
    metrics: dict[str, str] = {}  # a digest of the definition of each of the user's metrics among its scores

    @property
    def models_behind(self) -> list[str]:
        """Return the names of the run's warm-start model and of its teachers."""
        teachers = [name for origin in self.origins.values() for name in origin.labelled_by]
        return [self.settings.init, *teachers] if self.settings.init else teachers

    @property
    def trained_on_all_folds(self) -> bool:
        """Return whether the run trained on every sentence of the small treebank, and so has no score on it."""
        return any(dataset.fold == "all" for dataset in self.settings.data.values())

    def stored_name(self, treebank: str) -> str:
        """Return the name that a treebank has in the names of the run's files."""
        return self.tables.treebank if self.tables else treebank

    def without_paths(self) -> "Record":
        """Return the record without anything that names a file of this machine."""
        origins = {
            name: replace(origin, files={split: replace(file, path=None) for split, file in origin.files.items()})
            for name, origin in self.origins.items()
        }
        return replace(self, origins=origins, files={}, tables=None, launch=self.launch and self.launch.without_paths())

    def only(self, keys: list[str]) -> "Record":
        """Return the record with the scores on just these targets."""
        joint = replace(self.joint, scores={key: self.joint.scores[key] for key in keys})
        return replace(
            self, joint=joint, scores={k: self.scores[k] for k in keys}, targets={k: self.targets[k] for k in keys}
        )


def read_records(content: bytes, place: object) -> list[Record]:
    """Read the records that one JSON object holds, or raise a DataError that names `place`. Most hold one."""
    try:
        stored = msgspec.json.decode(content.decode(json.detect_encoding(content)))
        if stored["format"] <= FORMAT:
            return [_typed(plain) for plain in migrations.current_records(unsealed(stored))]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"{place} is damaged, or is not a run's record ({error}).") from None
    raise NewerFormatError(f"{place} has format {stored['format']}, newer than this release reads. Upgrade treeshift.")


def _typed(plain: dict[str, Any]) -> Record:
    settings = plain["settings"] | {"whole": plain["settings"]}
    record = convert(plain | {"settings": settings}, Record, dec_hook=lambda kind, value: kind(value))
    if not record.targets.keys() == record.scores.keys() == record.joint.scores.keys():
        raise ValueError("its scores and targets differ")
    if not record.scores and not record.trained_on_all_folds:
        raise ValueError("it has no scores")
    return record


def record_text(record: Record, *, one_line: bool = False) -> str:
    """Return a record as JSON, with its checksum."""
    plain = msgspec.to_builtins(record)
    plain["settings"] = record.settings.whole
    layout: dict[str, Any] = {"separators": (",", ":")} if one_line else {"indent": 1}
    return json.dumps(sealed(plain), ensure_ascii=False, allow_nan=False, **layout) + "\n"
