"""`precision=auto` goes on with a sweep that another machine began."""

import pytest
from support import QUICK, plan, result, sweep, treeshift

from treeshift.parser.kernels import processor
from treeshift.parser.training.trainer import Trainer

RUN = ["pairing=sample", "size=40", "small_size=20", *QUICK, "max_updates=20", "device=cpu"]


def on_machine(monkeypatch, precision):
    monkeypatch.setattr(processor, "has_fast_bfloat16", lambda: precision == "bf16")


@pytest.mark.parametrize(("first", "second"), [("fp32", "bf16"), ("bf16", "fp32")])
@pytest.mark.parametrize("method", ["mtl_shared", "stl_large"])
def test_a_finished_run_of_either_precision_is_skipped(first, second, method, tmp_path, monkeypatch):
    settings = [*RUN, f"method={method}"]
    on_machine(monkeypatch, first)
    (run,) = sweep(tmp_path / "runs", *settings)
    assert result(run)["settings"]["precision"] == first
    treeshift("export", tmp_path / "runs", "-o", tmp_path / "export")

    on_machine(monkeypatch, second)
    here = f"out_dir={tmp_path / 'runs'}"
    assert not plan(*settings, here).pending
    assert not plan(*settings, f"out_dir={tmp_path / 'new'}", f"done_in={tmp_path / 'export'}").pending
    assert plan(*settings, here, f"precision={second}").pending
    assert {p.spec.settings["precision"] for p in plan(*settings, here, "seed=10,11").pending} == {second}


def test_a_run_that_was_begun_in_float32_ends_in_it(tmp_path, monkeypatch):
    on_machine(monkeypatch, "fp32")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        save = Trainer._save
        patch.setattr(Trainer, "_save", lambda trainer: save(trainer) or (_ for _ in ()).throw(KeyboardInterrupt))
        sweep(tmp_path, *RUN)
    on_machine(monkeypatch, "bf16")
    (run,) = sweep(tmp_path, *RUN)
    assert result(run)["settings"]["precision"] == "fp32"
    assert result(run)["resumed_from_update"] > 0
