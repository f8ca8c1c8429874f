"""`sweep`, `adapt`, `load_results` and `evaluate`, as a script or a notebook calls them."""

import json
import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
import pytest
from support import TINY, result, rows, treeshift

from treeshift.analysis import load_results
from treeshift.experiments import adapt, sweep
from treeshift.parser import evaluate
from treeshift.parser.errors import TreeshiftError


def surroundings():
    loggers = [logging.getLogger(name) for name in (None, "treeshift")]
    return Path.cwd(), dict(os.environ), [(each.level, each.propagate, list(each.handlers)) for each in loggers]


def python(folder, script):
    (folder / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_sweep_returns_its_runs_and_leaves_the_process_as_it_was(tmp_path):
    settings = [*TINY, "w=0.9,0.5", f"out_dir={tmp_path / 'runs'}"]
    before = surroundings()
    with ThreadPoolExecutor(1) as thread:
        runs = thread.submit(sweep, settings).result()
    assert surroundings() == before
    assert [run.name.split("-")[-3] for run in runs] == ["w0.9", "w0.5"]
    for run in runs:
        stored = result(run.path)["scores"]["chat"]["test"]
        assert run.scores["chat"]["test"] == stored and run.scores["chat"].test.las == stored["las"]

    written = [(run.path / "result.json").stat().st_mtime_ns for run in runs]
    assert [(run.path / "result.json").stat().st_mtime_ns for run in sweep(settings)] == written

    table = load_results(tmp_path / "runs")
    treeshift("figures", tmp_path / "runs", "-o", tmp_path / "figures")
    assert list(table) == list(rows(tmp_path / "figures" / "runs.csv")[0])
    scores = table.query("treebank == 'chat' and split == 'test' and size == 80").set_index("w")["las"]
    assert scores.to_dict() == {0.9: runs[0].scores["chat"].test.las, 0.5: runs[1].scores["chat"].test.las}


def test_a_plain_script_sees_progress_and_is_not_run_again_by_the_workers(tmp_path):
    script = f"""
import sys
from treeshift.analysis import load_results
from treeshift.experiments import sweep
print("started")
sweep({TINY})
print("quiet from here", file=sys.stderr)
sweep({TINY}, progress=False)
print(len(load_results("runs")), "torch" in sys.modules)
"""
    done = python(tmp_path, script)
    assert done.stdout == "started\n4 False\n"
    assert "dev LAS" in done.stderr and done.stderr.endswith("quiet from here\n")


def test_a_hydra_app_of_the_users_keeps_its_own_configs(tmp_path):
    (tmp_path / "mine.yaml").write_text("answer: 42\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        with pytest.raises(TreeshiftError, match="w must be between 0 and 1"):
            sweep([*TINY, "w=9", f"out_dir={tmp_path}"])
        assert hydra.compose("mine").answer == 42


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep("pairing=sample w=0.5"), "must be a list of strings"),
        (lambda: sweep(["pairing=nothing"]), "nothing"),
        (lambda: sweep(["w=[0.5"]), r"w=\[0.5"),
        (lambda: sweep(["--multirun"]), "--multirun"),
        (lambda: adapt("prose", "chat", output="adapted", effort="most"), "effort must be one of quick"),
        (lambda: adapt("prose", "chat", output="adapted", overrides=["w=0.5"]), "adapt chooses w itself"),
        (lambda: adapt([], "chat", output="adapted"), "at least one source"),
        (lambda: adapt("prose", "absent.conllu", output="adapted"), "absent.conllu is no file"),
        (lambda: load_results("."), "no finished runs"),
        (lambda: evaluate("absent.conllu", "absent.conllu"), "absent.conllu"),
    ],
)
def test_a_mistake_raises_and_writes_nothing(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TreeshiftError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_evaluate_gives_what_the_command_prints(source_model, full, tmp_path):
    gold = full / "chat" / "test.conllu"
    treeshift("parse", source_model, gold, "-o", tmp_path / "parsed.conllu")
    printed = json.loads(treeshift("evaluate", gold, tmp_path / "parsed.conllu", "--json").stdout)
    found = evaluate(gold, tmp_path / "parsed.conllu")
    assert (found.las, found.words, found.f1) == (printed["las"], printed["words"], printed["f1"])
    assert found.las < evaluate(gold, gold).las == 100
