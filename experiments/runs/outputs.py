"""What a run writes: its history, predictions, counts and result."""

import csv
import io
import math
import platform
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from treeshift.analysis.records.escaping import csv_text
from treeshift.analysis.records.runs import FORMAT
from treeshift.experiments import machine
from treeshift.experiments.runs.assembly import Inputs
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.parser import scoring
from treeshift.parser.files import write_text
from treeshift.parser.network.network import Network
from treeshift.parser.training.trainer import Trainer

SPLITS = ("dev", "test")


def _write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    write_text(path, text.getvalue())


def write_history(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    def cell(value: float) -> Any:
        return value if isinstance(value, int) else "" if math.isnan(value) else f"{value:.6g}"

    _write_csv(folder / "history.csv", history[0], (map(cell, row.values()) for row in history))


def score_target(
    folder: Path, network: Network, inputs: Inputs, target: Target, name: str, *, write: bool = True
) -> dict[str, dict[str, float]]:
    """Parse dev and test with the network as it stands; `write` keeps the predictions and counts."""
    scores = {}
    for split in SPLITS:
        gold = getattr(target.part, split)
        trees = network.parse(inputs.of_target(target, gold))
        counts = scoring.count(gold, trees)
        scores[split] = counts.summary()
        if write:
            text = "".join(sentence.with_tree(tree) for sentence, tree in zip(gold, trees))
            write_text(folder / "predictions" / f"{name}-{split}.conllu", text)
            _write_csv(
                folder / "counts" / f"{name}-{split}-sentences.csv",
                ("document", "words", "attached", "labelled"),
                zip(target.part.documents[split], counts.words, counts.attached, counts.labelled),
            )
            _write_csv(
                folder / "counts" / f"{name}-{split}-relations.csv",
                ("relation", "gold", "system", "correct"),
                ((csv_text(label), *asdict(n).values()) for label, n in sorted(counts.relations.items())),
            )
    return scores


def describe_target(spec: RunSpec, target: Target, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    side = spec.pairing.sides.get(target.role)
    return {
        "name": target.name,
        "role": target.role,
        "version": side.identity["version"] if side else None,
        "evaluation": target.part.evaluation,
        "selected_on": target.selected_on,
        "updates_to_best": checkpoint["updates"],
        "sentences_to_best": checkpoint["sentences"],
    }


def describe_run(spec: RunSpec, trainer: Trainer, resumed_from: int) -> dict[str, Any]:
    """The result, but for its scores."""
    progress, device = trainer.progress, trainer.network.device
    versions = {"python": platform.python_version()}
    for package in ("treeshift", "torch", "numpy", "numba", "transformers", "hydra-core"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    read = [*spec.sides.values(), spec.pairing.sides["small"]]
    return {
        "format": FORMAT,
        "name": spec.name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": spec.settings,
        "data": {
            role: {
                "name": side.name,
                "sentences": len(side.whole.train),
                "words": side.whole.words,
            }
            for role, side in spec.sides.items()
        },
        "origins": {name: origin for side in read for name, origin in side.origins.items()},
        "natural_share": float(trainer.pool.in_domain.mean()),
        "recipe": {key: value for key, value in asdict(spec.recipe).items() if key != "by_size"},
        "versions": versions,
        "hardware": {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "processor": machine.processor(),
            "instructions": torch.backends.cpu.get_cpu_capability(),  # virtual machines hide the processor's model
            "threads": torch.get_num_threads(),
            "system": sys.platform,
        },
        "cost": {
            **{key: getattr(progress, key) for key in ("updates", "sentences", "words")},
            "seconds": round(progress.seconds, 2),
            "cpu_seconds": round(progress.cpu_seconds, 2),
            "peak_memory_mb": round(machine.peak_memory() / 1e6),
            "parameters": sum(parameter.numel() for parameter in trainer.network.parameters()),
        },
        "resumed_from_update": resumed_from,
    }
