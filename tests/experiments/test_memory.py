"""Fine-tuning within the memory that a machine or a job has."""

import json
from unittest import mock

import pytest
from support import spec

from treeshift.experiments import machine
from treeshift.experiments.launch import session, unknown_scripts
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.assembly import prepared_device
from treeshift.experiments.runs.estimates import peak_memory
from treeshift.experiments.runs.job import Outcome
from treeshift.parser.errors import SettingsError


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """Of runs whose encoder has the size of XLM-R large."""
    (tmp_path / "encoder").mkdir()
    sizes = {"num_hidden_layers": 24, "hidden_size": 1024, "vocab_size": 250_002}
    (tmp_path / "encoder" / "config.json").write_text(json.dumps(sizes))
    monkeypatch.setattr(unknown_scripts, "_mostly_unknown", lambda *arguments: False)
    return ["pairing=sample", "method=stl_small", "device=cpu", f"embedding.model={tmp_path / 'encoder'}"]


def test_fine_tuning_is_refused_at_once_where_memory_is_short(settings, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "memory.max").write_text("6500000000\n")
    (tmp_path / "cgroup").write_text("0::/job\n")
    limit = machine.memory(tmp_path, tmp_path / "cgroup")
    advice = r"about 7\.\d GB.*6\.5 GB.*lora_rank"
    with mock.patch.object(machine, "memory", lambda: limit), pytest.raises(SettingsError, match=advice):
        prepared_device(spec(*settings, "recipe=large"))
    with_lora = spec(*settings, "recipe=large", "recipe.lora_rank=32")
    assert 3e9 < peak_memory(with_lora) < 4.4e9
    with mock.patch.object(machine, "memory", lambda: 2e9), pytest.raises(SettingsError, match="less, lower"):
        prepared_device(with_lora)


def test_only_as_many_runs_train_at_once_as_fit_into_memory(settings, tmp_path, monkeypatch):
    pools = []

    def launch(jobs, config, board, *_):
        pools.append((config.recipe.name, len(jobs), config.workers))
        for job in jobs:
            board.finish(job, Outcome("done"))

    monkeypatch.setattr(machine, "memory", lambda: 16e9)
    monkeypatch.setattr(session, "run_locally", launch)
    with open_session([*settings, "recipe=accurate,large", "seed=1,2,3", "workers=4", f"out_dir={tmp_path}"]) as own:
        own.run()
    assert sorted(pools) == [("accurate", 3, 4), ("large", 3, 2)]
