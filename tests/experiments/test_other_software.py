"""What treeshift assumes of Slurm, numba, torch and transformers."""

import itertools
import json
import math
import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from support import TINY, command, is_tree, needs, result, spec, treeshift

from treeshift.experiments.launch import slurm
from treeshift.experiments.launch.session import Session
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.assembly import assemble
from treeshift.experiments.runs.job import Job
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.kernels.compiling import compiled
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.predictors.arc_losses import NO_HEAD, partial_tree_loss
from treeshift.parser.system.locks import require_cluster_wide_locks
from treeshift.parser.training.gradients import backpropagate


@needs("TREESHIFT_TEST_SLURM", "a Slurm cluster, such as the one that .ci/slurm starts")
def test_jobs_in_a_hidden_partition_are_followed_whatever_squeue_is_set_to_show(tmp_path):
    cluster = ["cluster=slurm", "hydra.launcher.partition=unlisted", "hydra.launcher.mem_per_cpu=200M"]
    environment = os.environ | {"SQUEUE_PARTITION": "main", "SQUEUE_STATES": "PENDING"}
    done = command(
        "treeshift-train", *TINY, *cluster, "hydra.launcher.cpus_per_task=1", f"out_dir={tmp_path}", env=environment
    )
    assert done.stderr.count("Submitted") == 1 and result(next(tmp_path.glob("*-seed*")))["cost"]["updates"] == 20


def test_the_users_way_to_ask_for_memory_and_cpus_wins():
    preset = {"mem_gb": 8, "cpus_per_task": 2}
    assert slurm.without_conflicts(preset) == preset
    assert slurm.without_conflicts(preset | {"mem_per_cpu": "1G"}).keys() == {"cpus_per_task", "mem_per_cpu"}
    assert "cpus_per_task" not in slurm.without_conflicts(preset | {"additional_parameters": {"cpus-per-gpu": 4}})


def test_both_array_limits_count():
    assert slurm.array_limit("MaxArraySize            = 1001\nSchedulerParameters = a=1,max_array_tasks=50", 500) == 50


@pytest.mark.parametrize("request_", ["hydra.launcher.gres=gpu:1", "+hydra.launcher.additional_parameters.gpus=1"])
def test_a_job_that_asks_for_a_gpu_must_use_one(request_, tmp_path):
    with open_session([*TINY[:-1], "cluster=slurm", request_, f"out_dir={tmp_path}"]) as planner:
        session = Session(planner.grid, planner.master, planner.given, launcher=object())
        with mock.patch("treeshift.experiments.launch.session.run_on_slurm") as submit:
            session.run(sweep=True)
    (job,) = submit.call_args.args[0]
    assert (job.config["device"], job.config["precision"]) == ("cuda", "bf16")


def test_kernels_compile_where_no_cache_can_be_written():
    def double(x):
        return 2 * x

    with mock.patch("numba.core.caching._CacheLocator.ensure_cache_path", side_effect=PermissionError):
        assert compiled()(double)(2) == 4


def tiny(kind, tiny_bert, folder, **sizes):
    shutil.copytree(tiny_bert, folder, ignore=shutil.ignore_patterns("config.json", "*.safetensors"))
    common = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 57, "pad_token_id": 0}
    torch.manual_seed(0)
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **common | sizes)).save_pretrained(
        folder
    )
    return folder


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("modernbert", {"intermediate_size": 16, "local_attention": 16, "initializer_range": 0.5}),
        ("t5", {"d_ff": 16, "d_kv": 8}),
        ("flaubert", {}),
        ("xlnet", {"d_inner": 16, "d_head": 8}),
        ("xmod", {"intermediate_size": 16, "default_language": "en_XX"}),
    ],
)
def test_other_encoders_give_each_sentence_its_own_vectors(kind, sizes, tiny_bert, tmp_path):
    encoder, sentences = Pretrained(tiny(kind, tiny_bert, tmp_path / kind, **sizes)), [["abc"] * 11, ["de"] * 15, ["f"]]
    with torch.no_grad():
        together = encoder.vectors(sentences)[0]
        encoder.first_position = None
        apart = torch.cat([encoder.vectors([forms])[0] for forms in sentences])
    torch.testing.assert_close(together, apart, atol=1e-4, rtol=1e-3)


def test_an_encoder_that_cannot_work_says_why_in_one_line(tiny_bert, tmp_path):
    with pytest.raises(ModelError, match=r"\(xmod\) gives no vectors.*language") as error:
        Pretrained(tiny("xmod", tiny_bert, tmp_path / "xmod", intermediate_size=16))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("positions", [range(9), range(75, 84)], ids=["one task", "two tasks"])
def test_a_batch_that_exhausts_memory_is_split_with_the_same_gradient(positions):
    trainer, _ = assemble(spec(*TINY, "precision=fp32", "auxiliary=adversarial"), torch.device("cpu"))
    network, examples = trainer.network.eval(), trainer.augmentation(positions, np.random.default_rng(0))
    whole, outcomes = network.states, []
    trainer.auxiliary.losses["adversarial"].forward = lambda states, batch, progress: states[batch.word_tokens].mean()
    for most in (9, 2):

        def limited(batch, most=most):
            if len(batch) > most:
                raise torch.OutOfMemoryError
            return whole(batch)

        network.zero_grad()
        with mock.patch.object(network, "states", limited):
            losses = backpropagate(network, examples, lambda loss, task: (1 + task) * loss**2, trainer.auxiliary)
        outcomes.append([losses, *(p.grad.to_dense() for p in network.parameters() if p.grad is not None)])
    assert len(outcomes[0][0]) == 1 + len({example.task for example in examples})
    torch.testing.assert_close(*outcomes, atol=1e-5, rtol=1e-3)


def test_the_loss_of_a_partial_tree_sums_over_its_completions():
    scores, known = torch.randn(1, 5, 5, generator=torch.Generator().manual_seed(0)), {1: 3, 4: 0}
    trees = [heads for heads in itertools.product(range(5), repeat=4) if is_tree(heads)]
    weights = {heads: math.exp(sum(scores[0, word, head] for word, head in enumerate(heads, 1))) for heads in trees}
    fitting = sum(weight for heads, weight in weights.items() if all(heads[w - 1] == h for w, h in known.items()))
    gold = torch.tensor([[known.get(word, NO_HEAD) for word in range(5)]])
    assert partial_tree_loss(scores, gold).item() == pytest.approx(-math.log(fitting / sum(weights.values())), abs=1e-4)


@needs("TREESHIFT_TEST_SLURM", "a Slurm cluster, such as the one that .ci/slurm starts")
def test_a_job_that_waits_in_the_queue_is_queued(tmp_path):
    submit = ["sbatch", "--parsable", "--hold", "--array=0", "--output=/dev/null", "--wrap=true"]
    ticket = subprocess.check_output(submit, text=True).strip() + "_0"
    try:
        for name, job in (("waiting-seed1", ticket), ("gone-seed1", "999999_0")):
            (tmp_path / name).mkdir()
            (tmp_path / name / "slurm-job.txt").write_text(f"{job}\n")
        found = json.loads(treeshift("status", tmp_path, "--json").stdout)
    finally:
        subprocess.run(["scancel", ticket], check=True)
    assert {row["run"]: row["state"] for row in found} == {"waiting-seed1": "queued", "gone-seed1": "interrupted"}


def test_jobs_on_another_cluster_are_followed_and_not_submitted_twice(tmp_path, monkeypatch):
    """These stand-ins answer as Slurm's manual says: only `--clusters` shows another cluster, under a heading."""
    (programs := tmp_path / "bin").mkdir()
    scripts = {
        "squeue": 'case "$*" in *--clusters=other*) echo "CLUSTER: other"; cat "$0.queue"; : > "$0.queue";; esac',
        "sbatch": "exit 1",
        "scontrol": "",
    }
    for name, text in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_POLL_SECONDS", (0, 0))
    (run := tmp_path / "a-seed1").mkdir()
    (run / "slurm-job.txt").write_text("7_0 other\n")
    (programs / "squeue.queue").write_text("7_0 PENDING\n")
    assert json.loads(treeshift("status", tmp_path, "--json").stdout)[0]["state"] == "queued"
    (programs / "squeue.queue").write_text("7_0 PENDING\n")
    launcher = mock.Mock(params={"additional_parameters": {"clusters": "other"}, "submitit_folder": "logs"})
    assert slurm.clusters_of(launcher.params) == "other"
    with mock.patch.object(slurm, "_submit") as submit:
        slurm.run_on_slurm(
            [Job(run, {}, [])], launcher, board := mock.Mock(is_cancelled=False), max_array=9, fail_fast=False
        )
    assert not submit.called
    assert "Slurm job 7_0 ended" in board.finish.call_args.args[1].message


def test_locks_that_hold_on_one_node_only_are_refused(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text("a / ext4 rw 0 0\nb /scratch lustre rw,localflock 0 0\nc /scratch/good lustre rw,flock 0 0\n")
    with pytest.raises(SettingsError, match="mounted with localflock"):
        require_cluster_wide_locks(Path("/scratch/me/runs"), mounts)
    for folder in ("/scratch/good/runs", "/scratchpad"):
        require_cluster_wide_locks(Path(folder), mounts)
