"""CUDA without a GPU. Under torch's FakeTensorMode, tensors have a device and a shape, and no values."""

import contextlib
import ctypes
import multiprocessing
import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from support import ROOT, TINY, spec
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.kernels import lstm_gpu
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders import lstm, pretrained
from treeshift.parser.system import devices

CUDA = torch.device("cuda", 0)
RECIPES = sorted({path.stem for path in ROOT.glob("conf/recipe/*.yaml")} - {"auto"})


@contextlib.contextmanager
def cuda_device_guard():
    """A CPU build of torch has no device guard for CUDA, which indexing needs. Lend it that of the meta device."""
    library = ctypes.CDLL(str(next(Path(torch.__file__).parent.glob("lib/libc10.*"))))
    guards = (ctypes.c_void_p * 15).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    cuda, meta = 1, 14  # c10::DeviceType
    own = guards[cuda]
    guards[cuda] = own or guards[meta]
    try:
        yield
    finally:
        guards[cuda] = own


@contextlib.contextmanager
def on_fake_cuda(network, monkeypatch):
    """Move a network there, without a network connection. What comes back to the host is zeros."""

    def to_host(tensor):
        with torch.utils._python_dispatch._disable_current_modes():
            return torch.zeros(tensor.shape, dtype=tensor.dtype)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(FakeTensor, "cpu", to_host)
    monkeypatch.setattr(lstm_gpu, "_replay", lambda function, *arguments: function(*arguments))
    monkeypatch.setattr(lstm.CUDNN, "failed", True)
    with cuda_device_guard(), FakeTensorMode(allow_non_fake_inputs=True):
        for module in network.modules():
            for table in (module._parameters, module._buffers):
                for name, tensor in table.items():
                    if tensor is not None:
                        fake = torch.empty(tensor.shape, dtype=tensor.dtype, device=CUDA)
                        table[name] = torch.nn.Parameter(fake, False) if table is module._parameters else fake
        yield


@pytest.mark.parametrize("recipe", RECIPES)
def test_training_mode_loss_and_decoding_work_on_cuda(recipe, typeset_pairing, tiny_bert, monkeypatch):
    predict = "trees" if recipe in ("fast", "dakota2021", "striebel2024") else "all"
    settings = [f"recipe={recipe}", f"predict={predict}", f"embedding.model={tiny_bert}", "size=10", "small_size=10"]
    trainer, _ = assemble(spec(*typeset_pairing, *settings), torch.device("cpu"))
    network, examples = trainer.network, trainer.augmentation(range(4), np.random.default_rng(0))
    with on_fake_cuda(network, monkeypatch):
        network.train()
        loss = network.loss(Batch(examples, CUDA))
        assert (loss.device, loss.shape) == (CUDA, ())
        network.eval()
        parses = network.decode(Batch(trainer.dev["chat"].examples[:4], CUDA))
    assert sorted(len(parse["head"]) for parse in parses) == sorted(map(len, trainer.dev["chat"].examples[:4]))
    assert not any(getattr(module, "use_kernels", False) for module in network.modules())


def test_attention_on_a_gpu_avoids_cudnn():
    with pretrained._attention_for_any_shape(CUDA):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.mem_efficient_sdp_enabled()


@pytest.mark.parametrize(("precision", "rounds"), [("fp32", False), ("bf16", True)])
def test_float32_on_a_gpu_is_not_rounded_to_tf32(precision, rounds):
    network = assemble(spec(*TINY, f"precision={precision}"), torch.device("cpu"))[0].network
    with mock.patch.object(type(network), "device", CUDA), network.exact_float32():
        assert torch.backends.cudnn.allow_tf32 == rounds
    assert torch.backends.cudnn.allow_tf32


def test_a_failed_graph_capture_is_an_error(monkeypatch):
    for name in ("CUDAGraph", "Stream", "device"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    monkeypatch.setattr(torch.cuda, "graph", mock.Mock(side_effect=RuntimeError("operation not permitted")))
    with pytest.raises(TreeshiftError, match=r"CUDA graph failed .operation not permitted"):
        lstm_gpu._record(lambda tensor: (tensor,), (torch.zeros(1),))


def test_gpus_are_tested_in_a_process_of_their_own(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=AssertionError("this process has touched a GPU")))
    with mock.patch("subprocess.run", return_value=mock.Mock(returncode=0, stdout='[["old", false], [null, true]]')):
        assert devices.probe_gpus.__wrapped__() == [("old", False), (None, True)]
    assert len(devices.probe_gpus.__wrapped__()) == (
        torch._C._cuda_getDeviceCount() if torch.cuda.is_available() else 0
    )


def words_and_device(parser, text):
    return len(parser.annotate(text)[0]), parser.models[0].network.device.type


def test_a_parser_that_was_loaded_on_a_gpu_parses_on_the_cpu_in_a_forked_worker(source_model, monkeypatch):
    parser = Parser.load(source_model)
    options = tuple((key, "cuda" if key == "device" else value) for key, value in parser.loading.options)
    parser.loading = type(parser.loading)(parser.loading.places, options)
    monkeypatch.setattr(devices, "_gpu_processes", {os.getpid()})
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(words_and_device, (parser, "Ta ban dus")).get(60) == (3, "cpu")
