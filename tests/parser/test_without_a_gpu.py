"""What makes a GPU slow or breaks on it, counted on the meta device, which has shapes and no values."""

import contextlib
from itertools import islice

import pytest
import torch
from support import TINY, result, spec, sweep
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from treeshift.experiments.benchmarks import gpu
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.kernels import lstm_gpu
from treeshift.parser.kernels.fallback import FastPath
from treeshift.parser.network.encoders import lstm
from treeshift.parser.training import optimizer
from treeshift.parser.training.trainer import Trainer

aten = torch.ops.aten
# On a GPU, each of these waits for values, though the meta device can do some of them.
WAITING = {
    aten._local_scalar_dense,
    aten.nonzero,
    aten.masked_select,
    aten._unique2,
    aten._coalesce,
    aten._linalg_check_errors,
}


class Watch(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.faults, self.calls = set(), 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, torch.Tensor)]
        there = any(tensor.is_meta for tensor in tensors)
        self.calls += there
        if there and any(tensor.is_cpu and tensor.dim() for tensor in tensors):
            self.faults.add(f"{operation} has a tensor on the host")
        if there and operation.overloadpacket in WAITING:
            self.faults.add(f"{operation} reads back to the host")
        return operation(*arguments, **(options or {}))


class Graph:
    def replay(self):
        pass


@pytest.fixture
def on_meta(monkeypatch):
    """A trainer for these settings. Stand-ins take the place of what exists only for CUDA."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr(lstm_gpu, "_recordings", {})
    monkeypatch.setattr(lstm_gpu, "_record", lambda function, inputs: (Graph(), inputs, function(*inputs)))
    monkeypatch.setattr(lstm.CUDNN, "failed", True)
    monkeypatch.setattr(
        optimizer,
        "adam",
        lambda *lists, grad_scale, **_: [torch.cat([t.flatten() for t in (*each, grad_scale)]) for each in lists],
    )

    def make(*overrides):
        found = assemble(spec(*overrides), torch.device("cpu"))[0]
        parts = {key: getattr(found, key) for key in ("pool", "sampler", "weighting", "dev", "settings", "seed")}
        return Trainer(network=found.network.to("meta"), examples=found.augmentation._examples, **parts)

    return make


@pytest.mark.parametrize(
    "overrides",
    [
        "w=0.9",
        "recipe=dakota2021 loss_weight=uncertainty",
        "predict=all loss_weight=lbtw",
        "predict=all recipe=accurate method=domain_embedding mu=0.3",
        "predict=all recipe=accurate recipe.tuned_layers=1",
        "predict=all recipe=transformer loss_weight=dwa",
    ],
)
def test_an_update_reads_nothing_back_and_leaves_nothing_on_the_host(overrides, on_meta, typeset_pairing, tiny_bert):
    """So the host prepares the next batch while the device is still at work on this one."""
    trainer = on_meta(*typeset_pairing, "size=10", "small_size=10", f"embedding.model={tiny_bert}", *overrides.split())
    with Watch() as watch:
        trainer.update(next(trainer.batches()))
    assert not watch.faults and watch.calls > 200


def test_the_watch_sees_both_faults():
    there = torch.zeros(3, device="meta")
    with Watch() as watch:
        for fault in (there.sum().item, lambda: there.index_select(0, torch.tensor([1]))):
            with contextlib.suppress(RuntimeError):
                fault()
    assert len(watch.faults) == 2


def test_few_graphs_serve_batches_of_many_shapes(on_meta):
    trainer = on_meta(*TINY, "recipe.recurrent_dropout=0.2", "recipe.lstm_layers=1")
    shapes = set()
    for batch in islice(trainer.batches(), 20):
        trainer.update(batch)
        shapes.add((len(batch), trainer.pool.lengths[batch].max()))
    assert len(shapes) > 12 and 2 <= len(lstm_gpu._recordings) <= 8


def test_a_fast_path_that_fails_gives_way_once_with_a_warning(monkeypatch):
    path, tries, warnings = FastPath("It"), [], []
    monkeypatch.setattr("treeshift.parser.kernels.fallback.log.warning", lambda *words: warnings.append(words))

    def fail(error):
        tries.append(error)
        raise error

    with pytest.raises(torch.OutOfMemoryError):
        path(lambda: fail(torch.OutOfMemoryError()), lambda: 1)
    assert [path(lambda: fail(RuntimeError("no kernel")), lambda: 1) for _ in range(3)] == [1] * 3
    assert len(tries) == 2 and len(warnings) == 1 and "no kernel" in warnings[0]


def test_training_goes_on_alike_without_the_fused_optimiser(tmp_path, monkeypatch):
    def unfused(*lists, fused=False, **options):
        if fused:
            raise RuntimeError("no kernel")
        return adam(*lists, **options)

    adam, (usual,) = optimizer.adam, sweep(tmp_path / "a", *TINY, "max_updates=5")
    monkeypatch.setattr(optimizer, "adam", unfused)
    (plain,) = sweep(tmp_path / "b", *TINY, "max_updates=5")
    assert "The fused optimiser failed" in (plain / "train.log").read_text()
    assert result(plain)["scores"]["chat"]["dev"]["las"] == pytest.approx(
        result(usual)["scores"]["chat"]["dev"]["las"], abs=0.3
    )


def test_the_gpu_check_can_be_rehearsed_on_a_cpu(tmp_path):
    rows = list(
        gpu.training_rows(
            "cpu", tmp_path, ["compact", "transformer"], ["recipe.lstm_hidden=16", "recipe.batch_size=50", "threads=1"]
        )
    )
    assert [row[0] for row in rows] == ["compact", "transformer"] and all(row[3] > 0 for row in rows)
