"""What treeshift takes from the machine that it runs on: cores, threads, memory and GPUs."""

import logging
import os
import subprocess
import sys
import tracemalloc
from unittest import mock

import numpy as np
import pytest
import torch
from support import TINY, result, sweep

from treeshift.experiments import machine
from treeshift.experiments.launch.pool import visible_gpus
from treeshift.parser import Parser
from treeshift.parser.errors import SettingsError
from treeshift.parser.system import devices
from treeshift.parser.tokeniser import linear


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot pin a process to cores")
def test_only_the_cores_that_a_process_may_use_are_counted():
    script = "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}); "
    script += "from treeshift.experiments import machine; print(machine.cores())"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "1\n"


def test_idle_threads_do_not_spin():
    script = "import treeshift.parser, os, sys; print(os.environ['OMP_WAIT_POLICY'], 'torch' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key != "OMP_WAIT_POLICY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"PASSIVE False\n"


@pytest.mark.parametrize(("width", "threads"), [(16, 1), (320, 2)])
def test_only_a_wide_network_uses_threads(width, threads, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "thread_share", lambda workers: 2)
    try:
        (run,) = sweep(
            tmp_path, *TINY, "threads=null", f"recipe.lstm_hidden={width}", "max_updates=1", "embedding=word"
        )
        parser, used = Parser.load(run), []
        parser.models[0].network.encoder.register_forward_hook(lambda *_: used.append(torch.get_num_threads()))
        torch.set_num_threads(2)
        parser.parse([["ta", "ban"]])
        assert (result(run)["hardware"]["threads"], *used, torch.get_num_threads()) == (threads, threads, 2)
    finally:
        torch.set_num_threads(1)


def test_the_tokenisers_memory_grows_with_the_data_and_not_with_the_treebanks():
    rng = np.random.default_rng(0)
    features, answers = rng.integers(1 << linear.BITS, size=(400, 8), dtype=np.int32), rng.random(400) < 0.5
    linear.fit([linear.Examples(features, answers)])  # compiles it
    allocated = []
    for count in (5, 40):
        tracemalloc.start()
        linear.fit([linear.Examples(features[n::count], answers[n::count]) for n in range(count)])
        allocated.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert allocated[1] < 1.1 * allocated[0]


@pytest.fixture
def cards(monkeypatch):
    """Stand-ins for GPUs that torch counts and calls available. Each is None if it works, or its error."""

    def install(*faults):
        def ones(*size, device):
            if faults[device.index]:
                raise RuntimeError(faults[device.index])
            return torch.zeros(size)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(devices, "probe_gpus", lambda: [devices.GpuCheck(fault, False) for fault in faults])
        monkeypatch.setattr(devices, "_gpu_processes", set())
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr("shutil.which", lambda name: name)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    for remembered in (devices.gpu_fault, devices.usable_gpus):
        remembered.cache_clear()
    yield install
    for remembered in (devices.gpu_fault, devices.usable_gpus):
        remembered.cache_clear()


@pytest.mark.parametrize("fault", ["The NVIDIA driver on your system is too old", "no kernel image is available"])
def test_a_card_that_runs_no_kernel_is_passed_over_everywhere(fault, cards):
    cards(fault)
    with mock.patch.object(logging.getLogger(devices.__name__), "warning") as said:
        assert devices.pick_device() == torch.device("cpu") and visible_gpus("auto") == []
    assert fault in said.call_args.args
    with pytest.raises(SettingsError, match=fault):
        devices.pick_device("cuda")


def test_the_cards_that_work_are_used(cards):
    cards("no kernel image is available", None)
    assert devices.pick_device() == torch.device("cuda", 1) and visible_gpus("auto") == ["1"]
