"""Training a claimed run, scoring it, and saving its model."""

import json
import logging
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from treeshift.analysis.records.integrity import checksums
from treeshift.analysis.records.record import Record
from treeshift.analysis.records.tables import probabilities_path
from treeshift.experiments import machine
from treeshift.experiments.config.models import teachers_of
from treeshift.experiments.data.duplicates import fingerprints_of
from treeshift.experiments.data.held_out import HeldOut
from treeshift.experiments.data.hub import hub_files
from treeshift.experiments.data.parts import UNLABELLED
from treeshift.experiments.data.seen import MODEL_LABELLED, SCORED, TRAINED, Seen, Use, seen_by
from treeshift.experiments.data.texts import Allowed, Texts
from treeshift.experiments.runs import outputs
from treeshift.experiments.runs.assembly import assemble, prepared_device
from treeshift.experiments.runs.inputs import Inputs
from treeshift.experiments.runs.progress_log import ProgressLog
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.experiments.runs.tokenisers import boundaries_for, tokeniser_for
from treeshift.parser.inference import calibration
from treeshift.parser.inference.joint import Member, predict_jointly, probabilities_of
from treeshift.parser.network.lora import merge_adapters
from treeshift.parser.scoring import right_words
from treeshift.parser.sentence import BELIEF, Tree
from treeshift.parser.storage.description import Route
from treeshift.parser.storage.saved_model import save_model, save_transformer_files
from treeshift.parser.system.files import write_text
from treeshift.parser.training.progress import JOINT
from treeshift.parser.training.trainer import Trainer

log = logging.getLogger(__name__)

_CALIBRATED_ON = 600  # sentences


def train(
    spec: RunSpec,
    run: RunDirectory,
    *,
    keep_model: bool,
    report: Callable[[int, int, str], None],
    on_history: Callable[[Sequence[Mapping[str, float]]], None],
) -> Record:
    """Train and score a run, and return its record.

    report: takes the updates made and expected, and the latest dev scores, after each update.
    on_history: takes all rows of the history so far, after each evaluation.
    """
    machine.reset_peak_memory()
    trainer, inputs = assemble(spec, prepared_device(spec), run.resume)
    if spec.config.embedding.transformer and trainer.network.shape.is_small:  # its frozen features are computed
        torch.set_num_threads(spec.config.threads or 1)
    if keep_model:  # try it now, so that a tokenizer that cannot be saved costs no training
        with tempfile.TemporaryDirectory() as scratch:
            save_transformer_files(trainer.network, Path(scratch))
    encoder_files = hub_files(spec.config.embedding)  # now that it has been downloaded
    _forget_other_encoders(run, encoder_files)
    resumed_from = trainer.resume()
    sizes = ", ".join(f"{dataset.name} {len(dataset.whole.train):,}" for dataset in spec.datasets.values())
    log.info("Training sentences: %s. Device: %s, %s.", sizes, trainer.network.device, spec.settings["precision"])
    if resumed_from:
        log.info("Resuming from update %d.", resumed_from)
    expected, note = trainer.settings.max_updates or trainer.settings.horizon, ""
    progress_log = ProgressLog(resumed_from, expected)

    def on_update(updates: int) -> None:
        report(updates, max(expected, updates + 1), note)
        progress_log.reach(updates)

    for row in trainer.train(on_update):
        note = "dev LAS " + ", ".join(f"{name} {row[f'dev_las/{name}']:.2f}" for name in trainer.dev)
        means = [value for key, value in row.items() if key.startswith(("loss/", "auxiliary/"))]
        losses = ", ".join("-" if math.isnan(mean) else f"{mean:.3f}" for mean in means)  # "-": no batch
        log.info("update %d, %.0f s: loss %s; %s", row["updates"], row["seconds"], losses, note)
        outputs.write_history(run.path, trainer.progress.history)
        on_history(trainer.progress.history)
    outputs.write_history(run.path, trainer.progress.history)
    trainer.release()
    if spec.config.tunes_transformer:
        machine.return_freed_memory()
    if spec.lora_rank:
        trainer.checkpoints = merge_adapters(trainer.network, trainer.checkpoints)
    scored = {t.name: _score(run, trainer, inputs, t) for t in spec.targets}
    if keep_model:
        _save(spec, run, trainer, inputs)
    record = outputs.record_of(spec, trainer, scored, resumed_from=resumed_from, features=inputs.computed)
    return replace(record, files=checksums(run.path, scored), encoder_files=encoder_files)


def _forget_other_encoders(run: RunDirectory, encoder_files: str | None) -> None:
    if encoder_files:
        mark = run.resume / "encoder.txt"
        if mark.exists() and mark.read_bytes() != encoder_files.encode():
            run.clear_resume()
        write_text(mark, encoder_files)


def _score(run: RunDirectory, trainer: Trainer, inputs: Inputs, target: Target) -> outputs.Scored:
    log.debug("Parsing the dev and test sets of %s.", target.name)
    network, own, joint = trainer.network, trainer.progress.best[target.selected_on], trainer.progress.best[JOINT]
    network.load_weights(trainer.checkpoints[own.updates])
    scores = jointly = outputs.score_target(network, inputs, target, run.path)
    if own.updates != joint.updates:
        network.load_weights(trainer.checkpoints[joint.updates])
        jointly = outputs.score_target(network, inputs, target, None)
    described = outputs.describe_target(target, own.updates, own.sentences)
    if target.fold is not None:
        described = replace(described, calibration=_calibration(trainer, target))
        _write_gold_probabilities(run, trainer, inputs, target)
    return outputs.Scored(described, scores, jointly)


def _write_gold_probabilities(run: RunDirectory, trainer: Trainer, inputs: Inputs, target: Target) -> None:
    """Write the network's probability for each gold arc of its test fold, for finding annotation errors."""
    trainer.network.load_weights(trainer.checkpoints[trainer.progress.best[target.selected_on].updates])
    gold = target.part.test
    probabilities = probabilities_of(
        Member(trainer.network, inputs.of_target(target, gold)), [each.tree for each in gold]
    )
    lines = (
        json.dumps([float(f"{probability:.3g}") for probability in own], separators=(",", ":")) + "\n"
        for own in probabilities
    )
    write_text(probabilities_path(run.path, target.name), "".join(lines))


def _calibration(trainer: Trainer, target: Target) -> list[float] | None:
    """Return the calibration of a target's confidence, fitted to the dev set that chose its checkpoint."""
    if (dev := trainer.dev.get(target.selected_on)) is None:
        return None
    step = 1 + len(dev.sentences) // _CALIBRATED_ON
    trainer.network.load_weights(trainer.checkpoints[trainer.progress.best[target.selected_on].updates])
    found = predict_jointly([Member(trainer.network.eval(), dev.examples[::step])], beliefs=True)
    beliefs = np.concatenate([annotation[BELIEF] for annotation in found])
    right = right_words(dev.sentences[::step], list(map(Tree.of, found)))
    return list(calibration.fit(beliefs, np.array(right)))


def _save(spec: RunSpec, run: RunDirectory, trainer: Trainer, inputs: Inputs) -> None:
    best = trainer.progress.best
    joint = best[JOINT].updates
    routes = {
        t.name: Route(t.task, t.domain, best[t.selected_on].updates, _calibration(trainer, t)) for t in spec.routes
    }
    default = spec.routes[-1].name
    if spec.choices.method.domain_dim:
        routes = {part.name: Route(0, number, joint) for number, part in enumerate(spec.parts)} | routes
    tokeniser = boundaries = None
    if spec.config.predict.tokeniser:
        drawn = set(trainer.pool.domains[trainer.sampler.drawable(trainer.pool)].tolist())
        domains = [part.train if number in drawn else [] for number, part in enumerate(spec.parts)]
        tokeniser = tokeniser_for(domains, spec.start)
        trainer.network.load_weights(trainer.checkpoints[routes[default].checkpoint])
        boundaries = boundaries_for(spec, domains, trainer.network, inputs.cache)
    save_model(
        run.model,
        trainer.network,
        trainer.checkpoints,
        routes,
        default=default,
        joint=joint,
        tokeniser=tokeniser,
        boundaries=boundaries,
        run=spec.name,
        condition=spec.condition,
        recipe=spec.recipe.name,
        seen=_seen(spec).text(),
    )


def _seen(spec: RunSpec) -> Seen:
    seen = Seen()
    for role, dataset in spec.datasets.items():
        for part in dataset.parts:
            use = Use(MODEL_LABELLED if role == UNLABELLED else TRAINED, part.train_file)
            seen.add(use, chain.from_iterable(part.fingerprints))
            seen.add(Use(SCORED), chain.from_iterable(fingerprints_of([*part.dev, *part.test])))
    if spec.config.hold_out:
        held_out = HeldOut(spec.config.hold_out, Texts(), Allowed.of(spec.config))
        seen.add(Use(SCORED), chain.from_iterable(fingerprints_of(held_out.sentences)))
    for model in filter(None, (spec.start, *teachers_of(spec.config))):
        seen.inherit(seen_by(model))
    return seen
