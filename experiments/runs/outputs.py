"""What a run writes: its history, predictions, counts and record."""

import platform
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import torch

from treeshift.analysis.records import record
from treeshift.analysis.records.tables import (
    HISTORY,
    Columns,
    gold_path,
    predictions_path,
    table_name,
    tree_line,
    write_table,
)
from treeshift.experiments import machine
from treeshift.experiments.runs.inputs import Inputs
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.parser.formats.provenance import as_model_labelled
from treeshift.parser.network.network import Network, predict
from treeshift.parser.sentence import conllu_texts
from treeshift.parser.system.files import write_text
from treeshift.parser.training.progress import JOINT
from treeshift.parser.training.trainer import Trainer


class Scored(NamedTuple):
    """One treebank's scores, from its own best checkpoint and from the joint one."""

    target: record.TargetRecord
    scores: record.Splits
    joint: record.Splits


def now() -> str:
    """Return the time, as a record states it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def write_history(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    """Write a row for each evaluation."""
    write_table(folder, HISTORY, {column: [row[column] for row in history] for column in history[0]})


def score_target(network: Network, inputs: Inputs, target: Target, folder: Path | None) -> record.Splits:
    """Parse and score dev and test with the network's current weights. Predictions and counts go into `folder`."""
    measures = {}
    for split in ("dev", "test"):
        gold = getattr(target.part, split)
        system = predict(network, inputs.of_target(target, gold))
        tallies = network.count(gold, system, target.task)
        measures[split] = record.Measures({name: value for each in tallies for name, value in each.summary().items()})
        if folder:
            text = "".join(conllu_texts(zip(map(as_model_labelled, gold), system)))
            write_text(predictions_path(folder, target.name, split), text)
            if split == "test":
                write_text(gold_path(folder, target.name), "".join(map(tree_line, gold)))
            tables: dict[str, Columns] = {"sentences": {"document": target.part.documents[split]}}
            for kind, columns in (table for each in tallies for table in each.tables().items()):
                tables.setdefault(kind, {}).update(columns)
            for kind, columns in tables.items():
                write_table(folder, table_name(target.name, split, kind), columns)
    return record.Splits(**measures)


def describe_target(target: Target, updates: int, sentences: int) -> record.TargetRecord:
    """Return a scored treebank's record, with the updates and sentences before its best checkpoint."""
    evaluation = target.part.evaluation
    return record.TargetRecord(
        target.name,
        target.role,
        target.version,
        evaluation,
        target.selected_on,
        updates,
        sentences,
        target.fold,
        seen_before=target.part.seen_before,
    )


def record_of(
    spec: RunSpec, trainer: Trainer, scored: Mapping[str, Scored], *, resumed_from: int, features: int
) -> record.Record:
    """Return a finished run's record. `features` counts the sentences whose frozen features it computed."""
    progress, device = trainer.progress, trainer.network.device
    versions = {"python": platform.python_version()}
    for package in ("treeshift", "torch", "numpy", "numba", "transformers", "hydra-core"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return record.Record(
        format=record.FORMAT,
        name=spec.name,
        finished=now(),
        settings=record.Settings.of(spec.settings),
        data={role: record.Size(s.name, len(s.whole.train), s.whole.words) for role, s in spec.datasets.items()},
        origins={
            name: origin for dataset in spec.recorded_datasets.values() for name, origin in dataset.origins.items()
        },
        natural_share=float(trainer.pool.in_domain.mean()),
        recipe=spec.recorded_recipe,
        versions=versions,
        hardware=record.Hardware(
            device=torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            processor=machine.processor(),
            instructions=torch.backends.cpu.get_cpu_capability(),  # virtual machines hide the processor's model
            threads=torch.get_num_threads(),
            system=sys.platform,
        ),
        cost=record.Cost(
            updates=progress.updates,
            sentences=progress.sentences,
            words=progress.words,
            seconds=round(progress.seconds, 2),
            cpu_seconds=round(progress.cpu_seconds, 2),
            peak_memory_mb=round(machine.peak_memory() / 1e6),
            parameters=sum(parameter.numel() for parameter in trainer.network.parameters()),
            features_computed=features,
        ),
        resumed_from_update=resumed_from,
        lineage=spec.lineage,
        targets={key: each.target for key, each in scored.items()},
        joint=record.Joint(progress.best[JOINT].updates, {key: each.joint for key, each in scored.items()}),
        scores={key: each.scores for key, each in scored.items()},
    )
