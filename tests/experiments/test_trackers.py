"""Each tracker with its real client, on a local store or offline."""

import json
from unittest import mock

import pytest
from support import TINY, result, sweep

from treeshift.analysis.records.tables import HISTORY, read_table
from treeshift.experiments.trackers import clients

BRIEF = [*TINY, "recipe.evaluate_every=10"]


@pytest.fixture(autouse=True)
def local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))


def in_tensorboard(run):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.plugins.hparams import metadata

    events = EventAccumulator(str(run / "tensorboard")).Reload()
    start = metadata.parse_session_start_info_plugin_data(
        events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    )
    (score,) = events.Scalars("score/chat/test_las")
    return start.hparams["recipe.lr"].number_value, [e.value for e in events.Scalars("dev_las/chat")], score.value


def in_mlflow(run):
    from mlflow import MlflowClient

    client = MlflowClient()
    (found,) = client.search_runs(
        [client.get_experiment_by_name("treeshift").experiment_id], f"run_name = '{run.name}'"
    )
    curve = sorted(client.get_metric_history(found.info.run_id, "dev_las/chat"), key=lambda metric: metric.step)
    assert found.info.status == "FINISHED"
    return float(found.data.params["recipe.lr"]), [m.value for m in curve], found.data.metrics["score/chat/test_las"]


def in_wandb(run):
    """The file is a header, and then records that each have a checksum, a length and a type. These fit one block."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = run.parent.parent.glob(f"wandb/offline-run-*{run.name[-10:]}/*.wandb")
    content, at, records = path.read_bytes(), 7, []
    while at < len(content):
        end = at + 7 + int.from_bytes(content[at + 4 : at + 6], "little")
        records.append(Record.FromString(content[at + 7 : end]))
        at = end

    def values(items, key):
        return [json.loads(item.value_json) for item in items if key in (item.key, *item.nested_key)]

    rate = [value for record in records for value in values(record.run.config.update, "recipe.lr")]
    curve = [value for record in records for value in values(record.history.item, "dev_las/chat")]
    score = [value for record in records for value in values(record.summary.update, "score/chat/test_las")]
    return rate[0], curve, score[-1]


@pytest.mark.parametrize("tracker", ["tensorboard", "mlflow", "wandb"])
def test_a_tracker_gets_new_and_finished_runs_once(tracker, tmp_path):
    (finished,) = sweep(tmp_path / "runs", *BRIEF, "seed=1")
    for seed in (1, 2, 1, 2):
        (run,) = sweep(tmp_path / "runs", *BRIEF, f"seed={seed}", f"tracker={tracker}")
        assert (run == finished) == (seed == 1)
        rate, curve, score = globals()[f"in_{tracker}"](run)
        assert rate == 0.02 and curve == pytest.approx(read_table(run, HISTORY)["dev_las/chat"], abs=1e-3)
        assert score == pytest.approx(result(run)["scores"]["chat"]["test"]["las"])


@pytest.mark.parametrize("method", ["start", "log", "close"])
def test_a_trackers_failure_costs_no_run_and_is_made_up_for(method, tmp_path):
    with mock.patch.object(clients.TensorBoard, method, side_effect=ConnectionError("down")):
        (run,) = sweep(tmp_path, *BRIEF, "tracker=tensorboard")
    assert result(run)["cost"]["updates"] == 20
    sweep(tmp_path, *BRIEF, "tracker=tensorboard")
    assert len(in_tensorboard(run)[1]) == 2
