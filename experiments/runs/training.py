"""Training one claimed run to its result."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from treeshift.experiments import machine
from treeshift.experiments.data.treebanks import digest
from treeshift.experiments.runs import outputs
from treeshift.experiments.runs.assembly import Inputs, assemble
from treeshift.experiments.runs.job import Report
from treeshift.experiments.runs.rundir import RESULT, RunDirectory
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser.devices import has_bfloat16, pick_device
from treeshift.parser.errors import SettingsError
from treeshift.parser.files import write_json
from treeshift.parser.storage import Route, SavedModel, save_model
from treeshift.parser.training.trainer import JOINT, Trainer

log = logging.getLogger(__name__)


def _device(spec: RunSpec) -> torch.device:
    machine.keep_freed_memory()
    torch.set_num_threads(spec.config.threads or machine.thread_share(1))
    device = pick_device(spec.config.device)
    if device.type == "cuda" and device.index:
        torch.cuda.set_device(device)
    if spec.settings["precision"] == "bf16" and device.type == "cuda" and not has_bfloat16(device):
        raise SettingsError(f"{torch.cuda.get_device_name(device)} has no bfloat16. Set precision=fp32.")
    return device


def train(spec: RunSpec, run: RunDirectory, *, keep_model: bool, report: Report) -> dict[str, Any]:
    machine.reset_peak_memory()
    trainer, inputs = assemble(spec, _device(spec), run.resume)
    resumed_from = trainer.resume()
    sizes = ", ".join(f"{side.name} {len(side.whole.train):,}" for side in spec.sides.values())
    log.info("Training sentences: %s. Device: %s, %s.", sizes, trainer.network.device, spec.settings["precision"])
    if resumed_from:
        log.info("Resuming from update %d.", resumed_from)
    expected, note = trainer.regime.max_updates or trainer.regime.horizon, ""
    with _tensorboard(spec, resumed_from) as publish:
        for row in trainer.train(lambda updates: report(updates, max(expected, updates + 1), note)):  # noqa: B023
            note = "dev LAS " + ", ".join(f"{name} {row[f'dev_las/{name}']:.2f}" for name in trainer.dev)
            means = [value for key, value in row.items() if key.startswith("loss/")]
            losses = ", ".join("-" if math.isnan(mean) else f"{mean:.3f}" for mean in means)  # "-": no batch
            log.info("update %d, %.0f s: loss %s; %s", row["updates"], row["seconds"], losses, note)
            outputs.write_history(run.path, trainer.progress.history)
            publish(row)
    (run.path / RESULT).unlink(missing_ok=True)  # of an earlier training that kept no model
    outputs.write_history(run.path, trainer.progress.history)
    scored = _score(spec, run, trainer, inputs)
    if keep_model:
        _save(spec, run, trainer)
    result = outputs.describe_run(spec, trainer, resumed_from) | scored
    result["cost"]["features_computed"] = inputs.cache.features.computed if inputs.cache else 0
    write_json(run.path / RESULT, result)
    return result


def _score(spec: RunSpec, run: RunDirectory, trainer: Trainer, inputs: Inputs) -> dict[str, Any]:
    network, best = trainer.network, trainer.progress.best
    scores, joint, targets = {}, {}, {}
    for target in spec.targets:
        own = best[target.selected_on]
        network.load_state_dict(trainer.checkpoints[own["updates"]])
        scores[target.name] = joint[target.name] = outputs.score_target(run.path, network, inputs, target, target.name)
        targets[target.name] = outputs.describe_target(spec, target, own)
        if own["updates"] != best[JOINT]["updates"]:
            network.load_state_dict(trainer.checkpoints[best[JOINT]["updates"]])
            joint[target.name] = outputs.score_target(run.path, network, inputs, target, target.name, write=False)
    return {
        "targets": targets,
        "joint": {"updates": best[JOINT]["updates"], "scores": joint},
        "scores": scores,
    }


def _save(spec: RunSpec, run: RunDirectory, trainer: Trainer) -> None:
    best = trainer.progress.best
    joint = best[JOINT]["updates"]
    routes = {t.name: Route(t.task, t.domain, best[t.selected_on]["updates"]) for t in spec.targets}
    default = spec.targets[-1].name
    if spec.choices.method.domain_dim:
        routes = {part.name: Route(0, number, joint) for number, part in enumerate(spec.parts)} | routes
    save_model(run.model, trainer.network, trainer.checkpoints, routes, default=default, joint=joint)


def score_another(spec: RunSpec, run: RunDirectory, result: dict[str, Any]) -> dict[str, Any]:
    """Score a finished source-only model on one more small treebank."""
    device, saved, target = _device(spec), SavedModel(run.path), spec.targets[-1]
    network = saved.network(saved.routes[target.selected_on].checkpoint).to(device)
    network.mixed_precision = spec.settings["precision"] == "bf16"
    suffix = digest([spec.pairing.sides["small"].identity["version"], target.part.evaluation])[:6]
    name = f"{target.name}-{suffix}" if target.name in result["scores"] else target.name
    log.info("Scoring the finished model on %s.", name)
    scores = outputs.score_target(run.path, network, Inputs(spec, saved.vocabulary, device), target, name)
    source = result["targets"][target.selected_on]
    checkpoint = {"updates": source["updates_to_best"], "sentences": source["sentences_to_best"]}
    result["targets"][name] = outputs.describe_target(spec, target, checkpoint)
    origins = spec.pairing.sides["small"].origins
    result["origins"] |= {name if key == target.name else key: origin for key, origin in origins.items()}
    result["scores"][name] = result["joint"]["scores"][name] = scores
    write_json(run.path / RESULT, result)
    return result


@contextmanager
def _tensorboard(spec: RunSpec, resumed_from: int) -> Iterator[Callable[[Mapping[str, float]], None]]:
    if not spec.config.tensorboard:
        yield lambda row: None
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(spec.directory / "tensorboard"), purge_step=resumed_from + 1) as writer:

        def publish(row: Mapping[str, float]) -> None:
            for key, value in row.items():
                writer.add_scalar(key, value, row["updates"])
            writer.flush()

        yield publish
