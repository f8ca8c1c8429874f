import logging

from support import TINY, sweep

from treeshift.experiments.runs import progress_log
from treeshift.experiments.runs.progress_log import ProgressLog


def test_a_slow_resumed_run_logs_its_time_left_every_two_minutes(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr(progress_log, "log", logging.getLogger("progress"))
    caplog.set_level(logging.DEBUG, "progress")
    progress = ProgressLog(200, 600)
    for updates in range(201, 230):
        now[0] += 10
        progress.reach(updates)
    assert caplog.messages == ["Update 212 of 600: about 65 min left.", "Update 224 of 600: about 63 min left."]


def test_the_progress_lines_are_in_the_run_directory(monkeypatch, tmp_path):
    monkeypatch.setattr(progress_log, "_INTERVAL_SECONDS", 0)
    (run,) = sweep(tmp_path, *TINY)
    assert "Update 7 of 20: about" in (run / "train.log").read_text()
