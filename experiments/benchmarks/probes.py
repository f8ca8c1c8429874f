"""treeshift's side of the benchmarks. Each probe runs in a process of its own, and prints JSON."""

import gc
import json
import sys
import time
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import torch

from treeshift.experiments import machine
from treeshift.experiments.benchmarks.harness import planned_run
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.assembly import assemble
from treeshift.experiments.runs.job import Job, run_job
from treeshift.parser import scoring
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.kernels.linear import multiply
from treeshift.parser.model import Parser
from treeshift.parser.network.encoders.finetuned import FineTunedEncoder
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.reading import read
from treeshift.parser.sentence import Tree, conllu_texts
from treeshift.parser.storage.saved_model import Route, save_model
from treeshift.parser.system.devices import pick_device


def _clock() -> float:
    """CPU seconds on one thread, where they are steadier; otherwise the wall clock."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.process_time() if torch.get_num_threads() == 1 and not torch.cuda.is_available() else time.monotonic()


def epoch(overrides: list[str], save: str) -> dict[str, Any]:
    """Measure an epoch of training, and save the model."""
    spec = planned_run(overrides).spec
    trainer, _ = assemble(spec, pick_device())
    torch.set_flush_denormal(True)
    count, batches = trainer.pool.batching.count(trainer.pool.lengths), trainer.batches()
    first = list(islice(batches, count))
    trainer.update(first[0])
    started = _clock()
    for batch in first:
        trainer.update(batch)
    seconds, memory, words = _clock() - started, machine.peak_memory(), int(trainer.pool.lengths.sum())
    weights = {name: tensor.cpu() for name, tensor in trainer.network.weights().items()}
    save_model(Path(save), trainer.network, {0: weights}, {"any": Route(0, 0, 0)}, default="any", joint=0)
    rate = 6 * estimates.multiplications(spec) * words / seconds
    found = {"seconds": seconds, "words": words, "memory": memory, "recipe": asdict(spec.recipe)}
    fastest = _matrix_rate(trainer.network.device, bfloat16=trainer.network.mixed_precision)
    return found | {"flops": rate, "machine_flops": fastest}


def _matrix_rate(device: torch.device, *, bfloat16: bool = False) -> float:
    """Return the operations a second of the fastest large product in that precision, torch's or our own."""
    square = torch.ones((4096 if device.type == "cuda" else 1024,) * 2, device=device)
    cast = square.bfloat16() if bfloat16 else square
    ways = [lambda: cast @ cast, lambda: multiply(square, square, bfloat16=bfloat16)]
    medians = []
    for way in ways[: 1 + (device.type == "cpu")]:
        seconds = []
        for _ in range(21):
            started = _clock()
            way()
            seconds.append(_clock() - started)
        medians.append(median(seconds))
    return 2 * len(square) ** 3 / min(medians)


def parse(model: str, source: str, quantised: bool = False, score: bool = False) -> dict[str, Any]:
    """Measure parsing from file to file, with the model loaded and its compiled code warm."""
    parser, output = Parser.load(model, quantised=quantised), Path(source + ".parsed")
    list(parser.annotations(islice(stream_unparsed(source), 20)))  # a few words would not load the compiler
    gc.freeze()  # as `parse` does
    started, words = _clock(), 0
    with output.open("w", encoding="utf-8") as file:
        for sentence, annotation in parser.annotations(stream_unparsed(source)):
            file.write(sentence.with_columns(annotation))
            words += len(sentence)
    found = {"seconds": _clock() - started, "words": words, "memory": machine.peak_memory()}
    return found | ({"las": scoring.count(read(source), [s.tree for s in read(output)]).las} if score else {})


def annotate(model: str, source: str, gold: str, quantised: bool = False, unrounded: bool = False) -> dict[str, Any]:
    """Measure annotating a raw post a line, from file to file, with the model loaded and its compiled code warm."""
    parser, trees = Parser.load(model, quantised=quantised, device="cpu"), read(gold)
    network = parser.models[0].network
    if unrounded:
        parser.models[0].frozen = FrozenFeatures.of(replace(network.shape, rounded=False), network.device)
    parser.annotate("Una prova. " * 50)
    gc.freeze()  # as `parse` does
    started = _clock()
    with Path(source + ".parsed").open("w", encoding="utf-8") as file:
        file.writelines(conllu_texts(parser.annotations(parser.read(source, "lines"))))
    seconds, las = (
        _clock() - started,
        scoring.count(trees, [Tree.of(found) for _, found in parser.annotations(trees)]).las,
    )
    return {"seconds": seconds, "las": las, "machine_flops": _matrix_rate(network.device)}


def plain_encoder(model: str, source: str) -> dict[str, Any]:
    """Time the transformer alone in the `transformers` library, in float32 on length-sorted batches."""
    import transformers

    tokenizer, encoder = (
        transformers.AutoTokenizer.from_pretrained(model),
        transformers.AutoModel.from_pretrained(model),
    )
    started = _clock()
    rows = sorted(tokenizer(Path(source).read_text("utf-8").splitlines())["input_ids"], key=len)
    with torch.inference_mode():
        for start in range(0, len(rows), 16):
            encoder(**tokenizer.pad({"input_ids": rows[start : start + 16]}, return_tensors="pt"))
    return {"seconds": _clock() - started}


def bert_updates(overrides: list[str], updates: int) -> dict[str, Any]:
    """Time BERT updates on the same random batches, once packed and once padded to their longest sentence."""
    trainer, _ = assemble(planned_run(overrides).spec, pick_device())
    assert isinstance(trainer.network.encoder, FineTunedEncoder)
    encoder, batches = trainer.network.encoder.pretrained, trainer.batches()
    position = encoder.first_position
    trainer.update(next(batches)[:4])
    seconds: dict[str, list[float]] = {"packed": [], "padded": []}
    for batch in islice(batches, updates):
        for way, times in seconds.items():
            encoder.first_position = position
            vars(encoder).pop("arrange", None)
            if way == "padded":
                encoder.first_position = None
                vars(encoder)["arrange"] = lambda windows: [[[window] for window in windows]]
            started = _clock()
            trainer.update(batch)
            times.append(_clock() - started)
    return seconds


def time_to(overrides: list[str], las: float) -> dict[str, Any]:
    """Measure the time until a dev score is reached."""
    spec = planned_run(overrides).spec
    trainer, _ = assemble(spec, pick_device())
    started, reached = _clock(), False
    for _ in trainer.train():
        if reached := max(best.score for best in trainer.progress.best.values()) >= las:
            break
    return {"seconds": _clock() - started, "reached": reached, "recipe": asdict(spec.recipe)}


def first_update(overrides: list[str]) -> dict[str, Any]:
    """Measure the time to the first update, from a worker that has its imports but has read no data."""
    planned, times = planned_run(overrides), []
    job = Job(planned.spec.directory, planned.point.config, [])
    del planned
    started = time.monotonic()
    run_job(job, Pairings(downloads=False), lambda *_: times.append(time.monotonic() - started))
    return {"seconds": times[0]}


if __name__ == "__main__":
    machine.keep_freed_memory()  # as the commands do
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
