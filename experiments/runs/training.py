"""The work behind a claimed run's steps."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from treeshift.analysis.records.integrity import checksums, damaged_tables
from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import inspect
from treeshift.experiments import machine
from treeshift.experiments.config.models import teachers_of
from treeshift.experiments.data.copies import fingerprints_of
from treeshift.experiments.data.hub import hub_files
from treeshift.experiments.data.parts import UNLABELLED
from treeshift.experiments.data.seen import MODEL_LABELLED, SCORED, TRAINED, Seen, Use, seen_by
from treeshift.experiments.data.tokenisers import tokeniser_for
from treeshift.experiments.runs import outputs
from treeshift.experiments.runs.assembly import assemble
from treeshift.experiments.runs.inputs import Inputs
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.parser.devices import has_bfloat16, pick_device
from treeshift.parser.errors import SettingsError
from treeshift.parser.files import write_text
from treeshift.parser.inference import calibration
from treeshift.parser.inference.joint import BELIEF, Member, predict_jointly
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.scoring import right_words
from treeshift.parser.sentence import Tree
from treeshift.parser.storage.description import Route
from treeshift.parser.storage.saved_model import SavedModel, save_model, save_transformer_files
from treeshift.parser.training.progress import JOINT
from treeshift.parser.training.trainer import Trainer

log = logging.getLogger(__name__)

_CALIBRATED_ON = 600  # sentences


def _device(spec: RunSpec) -> torch.device:
    machine.keep_freed_memory()
    shape = spec.start.shape if spec.start else Architecture(lstm_hidden=spec.recipe.lstm_hidden or 0)
    gains = bool(spec.config.embedding.transformer) or not shape.is_small
    torch.set_num_threads(spec.config.threads or (machine.thread_share(1) if gains else 1))
    device = pick_device(spec.config.device)
    if device.type == "cuda" and device.index:
        torch.cuda.set_device(device)
    if spec.settings["precision"] == "bf16" and device.type == "cuda" and not has_bfloat16(device):
        raise SettingsError(f"{torch.cuda.get_device_name(device)} has no bfloat16. Set precision=fp32.")
    return device


def train(spec: RunSpec, run: RunDirectory, *, keep_model: bool, report: Callable[[int, int, str], None]) -> None:
    """Train a run, score it and write its record. `report` takes the updates made and expected, and the dev scores."""
    machine.reset_peak_memory()
    earlier, standing = inspect(run.path, tables=False)[0], run.record() is not None
    trainer, inputs = assemble(spec, _device(spec), run.resume)
    if spec.config.embedding.transformer and trainer.network.shape.is_small:  # its frozen features are computed
        torch.set_num_threads(spec.config.threads or 1)
    if keep_model:  # try it now, so that a tokenizer that cannot be saved costs no training
        with tempfile.TemporaryDirectory() as scratch:
            save_transformer_files(trainer.network, Path(scratch))
    encoder_files = hub_files(spec.config.embedding)  # now that it has been downloaded
    _forget_other_encoders(run, encoder_files)
    resumed_from = trainer.resume()
    sizes = ", ".join(f"{side.name} {len(side.whole.train):,}" for side in spec.sides.values())
    log.info("Training sentences: %s. Device: %s, %s.", sizes, trainer.network.device, spec.settings["precision"])
    if resumed_from:
        log.info("Resuming from update %d.", resumed_from)
    expected, note = trainer.settings.max_updates or trainer.settings.horizon, ""
    with _tensorboard(run.path / "tensorboard" if spec.config.tensorboard else None, resumed_from) as publish:
        for row in trainer.train(lambda updates: report(updates, max(expected, updates + 1), note)):  # noqa: B023
            note = "dev LAS " + ", ".join(f"{name} {row[f'dev_las/{name}']:.2f}" for name in trainer.dev)
            means = [value for key, value in row.items() if key.startswith("loss/")]
            losses = ", ".join("-" if math.isnan(mean) else f"{mean:.3f}" for mean in means)  # "-": no batch
            log.info("update %d, %.0f s: loss %s; %s", row["updates"], row["seconds"], losses, note)
            if not standing:  # a finished run that is trained again for its model stays whole meanwhile
                outputs.write_history(run.path, trainer.progress.history)
            publish(row)
    outputs.write_history(run.path, trainer.progress.history)
    scored = {t.name: _score(run, trainer, inputs, t) for t in spec.targets if t not in spec.guests}
    if keep_model:
        _save(spec, run, trainer)
    record = outputs.record_of(spec, trainer, scored, resumed_from=resumed_from, features=inputs.computed)
    record = replace(record, files=checksums(run.path, scored, history=True), encoder_files=encoder_files)
    run.write(_with_guests_of(earlier, record, run.path) if earlier else record)


def _forget_other_encoders(run: RunDirectory, encoder_files: str | None) -> None:
    if encoder_files:
        mark = run.resume / "encoder.txt"
        if mark.exists() and mark.read_bytes() != encoder_files.encode():
            run.clear_resume()
        write_text(mark, encoder_files)


def _with_guests_of(earlier: Record, record: Record, folder: Path) -> Record:
    for key in record.lacks(earlier):
        if key not in record.scores and not damaged_tables(folder.absolute(), earlier, [key]):
            record = replace(record.with_target_of(earlier, key, key), files=earlier.files | record.files)
    return record


def _score(run: RunDirectory, trainer: Trainer, inputs: Inputs, target: Target) -> outputs.Scored:
    network, own, joint = trainer.network, trainer.progress.best[target.selected_on], trainer.progress.best[JOINT]
    network.load_weights(trainer.checkpoints[own.updates])
    scores = jointly = outputs.score_target(network, inputs, target, (run.path, target.name))
    if own.updates != joint.updates:
        network.load_weights(trainer.checkpoints[joint.updates])
        jointly = outputs.score_target(network, inputs, target, None)
    described = outputs.describe_target(target, own.updates, own.sentences)
    if target.fold is not None:
        described = replace(described, calibration=_calibration(trainer, target))
    return outputs.Scored(described, scores, jointly)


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


def _save(spec: RunSpec, run: RunDirectory, trainer: Trainer) -> None:
    best = trainer.progress.best
    joint = best[JOINT].updates
    routes = {
        t.name: Route(t.task, t.domain, best[t.selected_on].updates, _calibration(trainer, t)) for t in spec.routes
    }
    default = spec.routes[-1].name
    if spec.choices.method.domain_dim:
        routes = {part.name: Route(0, number, joint) for number, part in enumerate(spec.parts)} | routes
    tokeniser = None
    if spec.config.predict.tokeniser:
        drawn = set(trainer.pool.domains[trainer.sampler.drawable(trainer.pool)].tolist())
        domains = [part.train if number in drawn else [] for number, part in enumerate(spec.parts)]
        tokeniser = tokeniser_for(domains, spec.start)
    save_model(
        run.model,
        trainer.network,
        trainer.checkpoints,
        routes,
        default=default,
        joint=joint,
        tokeniser=tokeniser,
        run=spec.name,
        family=spec.family,
        recipe=spec.recipe.name,
        seen=_seen(spec).text(),
    )


def _seen(spec: RunSpec) -> Seen:
    seen = Seen()
    for role, side in spec.sides.items():
        for part in side.parts:
            use = Use(MODEL_LABELLED if role == UNLABELLED else TRAINED, part.train_file)
            seen.add(use, chain.from_iterable(part.fingerprints))
            seen.add(Use(SCORED), chain.from_iterable(fingerprints_of([*part.dev, *part.test])))
    for model in filter(None, (spec.start, *teachers_of(spec.config))):
        seen.inherit(seen_by(model))
    return seen


def score_guest(spec: RunSpec, run: RunDirectory, guest: Target) -> None:
    """Score a finished run's model on one more treebank, and add that to its record."""
    device, saved, record = _device(spec), SavedModel(run.path), run.record()
    assert record is not None
    network = saved.network(saved.routes[guest.selected_on].checkpoint).to(device)
    network.mixed_precision = spec.settings["precision"] == "bf16"
    key, host = record.free_key(guest.name, guest.version, guest.part.evaluation), record.targets[guest.selected_on]
    log.info("Scoring the model on %s.", key)
    scores = outputs.score_target(network, Inputs(spec, saved.vocabulary, device), guest, (run.path, key))
    origins = {key if name == guest.name else name: o for name, o in spec.pairing.sides[guest.role].origins.items()}
    target = outputs.describe_target(guest, host.updates_to_best, host.sentences_to_best)
    files = record.files | checksums(run.path, [key], history=False)
    run.write(replace(record.with_target(key, target, scores, origins), files=files))


@contextmanager
def _tensorboard(folder: Path | None, resumed_from: int) -> Iterator[Callable[[Mapping[str, float]], None]]:
    if folder is None:
        yield lambda row: None
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder), purge_step=resumed_from + 1) as writer:

        def publish(row: Mapping[str, float]) -> None:
            for key, value in row.items():
                writer.add_scalar(key, value, row["updates"])
            writer.flush()

        yield publish
