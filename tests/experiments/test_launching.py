import json
import os
import pty
import re
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest
from support import BIN, ROOT, TINY, command, needs, plan, result, sweep, treeshift

from treeshift.analysis.records.export import export
from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.benchmarks import kills
from treeshift.experiments.config.requests import Request
from treeshift.experiments.launch import board
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.pool import slots
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.job import Job, Outcome
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.parser.errors import SettingsError
from treeshift.parser.system import time_left

LONG = [*TINY, "max_updates=400", "recipe.evaluate_every=20"]


def states(folder):
    return {row["run"]: row for row in json.loads(command("treeshift", "status", folder, "--json").stdout)}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def launch():
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([BIN / "treeshift-train", *arguments], stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_sweep_killed_at_random_ends_like_an_undisturbed_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    waiting = ["loss_weight=proportional", "loss_weight._target_=stalling.Waiting"]
    grid = [*TINY, "max_updates=100", *waiting, "seed=1,2,3"]
    sweep(tmp_path / "calm", *grid)
    monkeypatch.setenv("WAITING", str(gate := tmp_path / "gate"))
    gate.touch()
    assert kills.disturbed_sweep(grid, tmp_path / "killed", 3, 0.1, after=gate.unlink) == 3
    assert kills.resumed(tmp_path / "killed") > 0
    assert kills.outcomes(tmp_path / "killed") == kills.outcomes(tmp_path / "calm")


def test_a_diverging_job_costs_only_itself_and_is_retried(tmp_path):
    grid = ["-m", *TINY, "recipe.lr=1e30,0.02", f"out_dir={tmp_path}"]
    assert "1 failed, 0 finished, 1 not run" in command("treeshift-train", *grid, "fail_fast=true", fails=True).stderr
    assert "1 failed, 1 finished" in command("treeshift-train", *grid, fails=True).stderr
    found = {row["state"]: row for row in states(tmp_path).values()}
    assert set(found) == {"done", "failed"} and "diverged" in found["failed"]["cause"]
    assert (tmp_path / found["failed"]["run"] / "train.log").read_text().count("Traceback") == 2
    assert not (tmp_path / found["done"]["run"] / "model").exists()


def test_a_killed_worker_is_recorded_and_workers_die_with_their_parent(tmp_path, launch):
    parent = launch("-m", *LONG, "max_updates=100000", "seed=1,2", f"out_dir={tmp_path}")

    def worker_of(seed):
        wait_for(lambda: list(tmp_path.glob(f"*seed{seed}-*/history.csv")))
        return next(c for c in psutil.Process(parent.pid).children() if "launch.worker" in " ".join(c.cmdline()))

    worker_of(1).kill()
    second = worker_of(2)
    failed, running = states(tmp_path).values()
    assert (failed["state"], running["state"]) == ("failed", "running") and "SIGKILL" in failed["cause"]
    assert running["best_dev"].keys() == {"prose", "chat"} and running["scores"] is None
    parent.kill()
    wait_for(lambda: not RunDirectory(tmp_path / running["run"]).is_held())
    wait_for(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)
    assert states(tmp_path)[running["run"]]["state"] == "interrupted"


def test_two_sweeps_on_one_folder_train_each_run_once(tmp_path, launch):
    both = [launch("-m", *TINY, "max_updates=100", "seed=1,2,3", f"out_dir={tmp_path}") for _ in range(2)]
    assert [process.wait(200) for process in both] == [0, 0]
    assert [(run / "train.log").read_text().count("Training sentences") for run in tmp_path.iterdir()] == [1, 1, 1]
    again = command("treeshift-train", "-m", *TINY, "max_updates=100", "seed=1,2,3", f"out_dir={tmp_path}")
    assert "3 done" in again.stderr and "started" not in again.stderr


def test_the_time_left_allows_for_the_runs_sizes(tmp_path, monkeypatch):
    lines, now = [], [0]
    monkeypatch.setattr(time_left, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(board.log, "info", lambda text, *values: lines.append(text % values))
    display = board.Board(2, {"short": 1, "long": 10}, {})
    now[0] = 60
    display.finish(Job(tmp_path / "short", {}, []), Outcome("done", ""))
    assert lines[-1].endswith("10 min left]")


def test_runs_in_an_export_count_as_done(tmp_path):
    (first,) = sweep(tmp_path / "first", *TINY, "seed=1")
    export(find_runs(first).runs, tmp_path / "shelf")
    settings = [*TINY, f"done_in={tmp_path / 'shelf'}", f"out_dir={tmp_path / 'later'}"]
    assert [planned.spec.config.seed for planned in plan(*settings, "seed=1,2").pending] == [2]
    assert plan(*settings, "seed=1", "save_model=true").pending
    assert f"Run directory: {tmp_path / 'shelf'}" in command("treeshift-train", *settings, "seed=1").stderr
    assert not (tmp_path / "later").exists()
    with pytest.raises(SettingsError, match="done_in: nowhere is not a folder"):
        plan(*TINY, "done_in=nowhere")


def test_a_terminal_gets_bars_and_a_log_gets_lines(tmp_path):
    ours, theirs = pty.openpty()
    arguments = [BIN / "treeshift-train", "-m", *TINY, "seed=1,2", "workers=2", f"out_dir={tmp_path}"]
    process = subprocess.Popen(arguments, stderr=theirs, env={**os.environ, "TERM": "xterm", "COLUMNS": "140"})
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError):  # a terminal's way of saying that it has closed
        while block := os.read(ours, 4096):
            screen += block
    os.close(ours)
    assert process.wait() == 0 and b"\x1b[" in screen and b"0/2 done, 2 running" in screen
    assert "\x1b" not in command("treeshift-train", *TINY, f"out_dir={tmp_path}").stderr


def test_a_sweep_shows_its_queued_runs_and_its_running_one_cannot_be_removed(tmp_path, launch, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setenv("WAITING", str(gate := tmp_path / "gate"))
    gate.touch()
    settings = [*TINY, "max_updates=30", "recipe.evaluate_every=10", "loss_weight=proportional"]
    process = launch("-m", *settings, "loss_weight._target_=stalling.Waiting", "seed=1,2,3", f"out_dir={tmp_path}")

    def table():
        return json.loads(treeshift("runs", tmp_path, "--json").stdout)

    running, *queued = wait_for(lambda: (rows := table()) and rows[0]["updates"] == 20 and rows)
    assert running["state"] == "running" and running["dev_las"] > 0
    assert [(row["state"], row["seed"]) for row in queued] == [("queued", 2), ("queued", 3)]
    assert "seed=3" in treeshift("show", queued[1]["hash"], "--in", tmp_path).stdout
    for row in (running, queued[0]):
        assert f"is {row['state']}" in treeshift("rm", row["hash"], "--in", tmp_path, "--yes", fails=True).stderr
    gate.unlink()
    assert "3 runs: 3 done." in treeshift("runs", tmp_path, "--watch").stdout
    assert f"started seed=2 ({queued[0]['hash']})" in process.communicate(timeout=120)[1]


@needs("TREESHIFT_TEST_SLURM", "a Slurm cluster, such as the one that .ci/slurm starts")
def test_cancel_stops_a_folders_slurm_jobs_and_their_command(tmp_path, launch):
    cluster = ["cluster=slurm", "hydra.launcher.cpus_per_task=1", "hydra.launcher.mem_gb=1", f"out_dir={tmp_path}"]
    process = launch("-m", *TINY, "max_updates=100000", "seed=1,2,3,4", "hydra.sweeper.max_array=2", *cluster)
    tickets = wait_for(lambda: len(found := list(tmp_path.glob("*/slurm-job.txt"))) == 2 and found)
    assert "Slurm job" in treeshift("cancel", tmp_path).stdout
    assert "was cancelled" in process.communicate(timeout=60)[1]
    jobs = ["squeue", "--noheader", "--jobs", ",".join(path.read_text().strip() for path in tickets)]
    wait_for(lambda: not subprocess.run(jobs, capture_output=True).stdout)
    assert sorted(tmp_path.glob("*/slurm-job.txt")) == sorted(tickets)
    assert {row["state"] for row in states(tmp_path).values()} == {"interrupted"}


def test_workers_get_their_own_gpus():
    def gpus(*arguments):
        return [place.get("CUDA_VISIBLE_DEVICES") for place in slots(*arguments)]

    assert gpus(3, 1, ["4", "6"]) == ["4", "6"]
    assert gpus(3, 2, ["4", "6"]) == ["4", "6", "4"]
    assert gpus(2, 1, []) == [None, None]


def test_another_hydra_launcher_runs_the_same_runs(tmp_path):
    arguments = ["-m", *TINY, "w=0.3", f"out_dir={tmp_path / 'other'}"]
    command("treeshift-train", *arguments, "hydra/launcher=submitit_local")
    (here,) = sweep(tmp_path / "here", *TINY, "w=0.3")
    assert result(tmp_path / "other" / here.name)["scores"] == result(here)["scores"]


def test_tune_trains_ordinary_runs_and_prints_a_command_that_works(tmp_path):
    for options, key in ((["--for", "both"], "w"), (["--param", "mu"], "mu")):
        printed = command("treeshift", "tune", *TINY, "--budget", "3", *options, f"out_dir={tmp_path / key}").stdout
        assert "90% interval" in printed and len(states(tmp_path / key)) == 3
        name, *arguments = printed.splitlines()[-1].split()
        assert arguments[-2].startswith(f"{key}=")
    command(name, *arguments)
    assert len(list((tmp_path / key).glob("*/model"))) == 1
    assert "no w to tune" in command("treeshift", "tune", *TINY, "method=pooled", "--param", "w", fails=True).stderr


@needs("TREESHIFT_TEST_SLURM", "a Slurm cluster, such as the one that .ci/slurm starts")
def test_slurm_runs_only_unfinished_jobs_and_resumes_a_requeued_one(tmp_path, launch, monkeypatch):
    out, stalled = tmp_path / "cluster", tmp_path / "stalled"
    monkeypatch.setenv("STALLED", str(stalled))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    settings = [*LONG, "max_updates=100", "loss_weight=dwa", "loss_weight._target_=stalling.Stalling"]
    settings += ["~loss_weight.temperature", "precision=fp32"]
    sweep(out, *settings, "seed=4")
    cluster = ["cluster=slurm", "hydra.launcher.cpus_per_task=1", "hydra.launcher.mem_gb=1", f"out_dir={out}"]
    process = launch("-m", *settings, "seed=1,2,3,4", *cluster)
    ticket = wait_for(lambda: process.poll() is not None or (stalled.exists() and stalled.read_text()))
    assert process.poll() is None, process.stderr.read()
    subprocess.run(["scontrol", "requeue", ticket], check=True)
    _, log = process.communicate(timeout=300)
    assert process.returncode == 0, log
    assert "Submitted 2 jobs" in log and "Submitted 1 jobs" in log  # the cluster's max_array_tasks is 2
    (run,) = [file.parent for file in out.glob("*/slurm-job.txt") if file.read_text().strip() == ticket]
    assert result(run)["resumed_from_update"] > 0
    (here,) = sweep(tmp_path / "here", *settings, re.search(r"seed(\d)", run.name).expand(r"seed=\1"))
    assert result(run)["scores"] == result(here)["scores"]
    assert {row["state"] for row in states(out).values()} == {"done"}


def test_the_sweeps_of_one_command_share_a_worker_unless_they_fine_tune(tmp_path, tiny_bert):
    def process_of(**settings):
        ((run,),) = session.finish(Request(settings=settings))
        return int(re.search(r"Process (\d+) ", (run.path / "train.log").read_text())[1])

    with open_session([*TINY, "max_updates=2", "method=stl_small", f"out_dir={tmp_path}"], task=task) as session:
        first = process_of(seed=1)
        assert process_of(seed=2) == first and psutil.pid_exists(first)
        fine_tuning = process_of(embedding="bert", **{"embedding.model": str(tiny_bert)})
        assert fine_tuning != first and not psutil.pid_exists(first) and not psutil.pid_exists(fine_tuning)
        last = process_of(seed=3)
    assert not psutil.pid_exists(last)
