import errno
import json

import loss_curves
import pytest
from pinned import filled
from support import QUICK, TINY, result, rows, sweep

from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.benchmarks.kills import outcomes
from treeshift.parser import scoring
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read
from treeshift.parser.storage.description import Description
from treeshift.parser.training import resume
from treeshift.parser.training.trainer import Trainer


def test_a_run_learns_and_its_directory_tells_one_story(trained, files):
    outcome, history = result(trained), rows(trained / "history.csv")
    assert {path.name for path in (trained / ".hydra").iterdir()} == {"config.yaml", "hydra.yaml", "overrides.yaml"}
    assert "update 120" in (trained / "train.log").read_text() and not (trained / "resume").exists()
    assert (outcome["format"], outcome["resumed_from_update"], outcome["cost"]["updates"]) == (3, 0, 120)
    for name in ("prose", "chat"):
        scores = outcome["scores"][name]
        assert scores["test"]["las"] > 50
        assert scores["dev"]["las"] == pytest.approx(max(float(row[f"dev_las/{name}"]) for row in history), abs=1e-3)
        predicted = read(trained / "predictions" / f"{name}-test.conllu")
        assert scoring.count(read(files[name, "test"]), [s.tree for s in predicted]).summary() == scores["test"]
        counts = rows(trained / "counts" / f"{name}-test-sentences.csv")
        assert 100 * sum(int(row["labelled"]) for row in counts) / scores["test"]["words"] == scores["test"]["las"]


@pytest.mark.parametrize(
    "overrides",
    [
        "w=0.9 embedding=word_pos_char",
        "loss_weight=uncertainty task_schedule=temperature",
        "loss_weight=dwa method=mtl_unshared",
        "loss_weight=lbtw",
        "sampling_weight=ramp method=domain_embedding",
        "method=finetune",
        "recipe=dakota2021 recipe.buckets=4",
    ],
)
def test_an_interrupted_run_ends_like_an_undisturbed_one(overrides, tmp_path, monkeypatch):
    settings = [*TINY, "max_updates=50", "recipe.evaluate_every=11", *overrides.split()]
    (calm,) = sweep(tmp_path / "calm", *settings)
    update = Trainer.update

    def interrupted(trainer, batch):
        if trainer.progress.updates == 37:
            raise KeyboardInterrupt
        update(trainer, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "update", interrupted)
        sweep(tmp_path / "cut", *settings)
    (cut,) = sweep(tmp_path / "cut", *settings)
    assert result(cut)["resumed_from_update"] == 33
    assert outcomes(tmp_path / "cut") == outcomes(tmp_path / "calm")
    untimed = [
        [{k: v for k, v in row.items() if "seconds" not in k} for row in rows(run / "history.csv")]
        for run in (calm, cut)
    ]
    assert untimed[0] == untimed[1]


def test_a_full_disk_fails_the_run_and_loses_nothing(tmp_path, monkeypatch):
    settings, save, calls = [*TINY, "max_updates=40"], resume.torch.save, []

    def filling(value, file):
        calls.append("progress" in value)
        if sum(calls) > 2:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(value, file)

    with monkeypatch.context() as patch, pytest.raises(TreeshiftError, match="No space left"):
        patch.setattr(resume.torch, "save", filling)
        sweep(tmp_path / "full", *settings)
    assert result(sweep(tmp_path / "full", *settings)[0])["resumed_from_update"] == 20
    sweep(tmp_path / "calm", *settings)
    assert outcomes(tmp_path / "full") == outcomes(tmp_path / "calm")


def test_seeds_differ_and_a_half_written_result_is_trained_again(tmp_path):
    first, second = (sweep(tmp_path, *TINY, f"seed={seed}")[0] for seed in (0, 1))
    scores = result(first)["scores"]
    assert scores != result(second)["scores"]
    (first / "result.json").write_text((first / "result.json").read_text()[:300])
    assert result(sweep(tmp_path, *TINY, "seed=0")[0])["scores"] == scores


def test_patience_stops_a_run(tmp_path):
    (run,) = sweep(
        tmp_path,
        *TINY,
        "method=stl_small",
        "recipe.lr=1e-30",
        "recipe.patience=2",
        "recipe.evaluate_every=3",
        "max_updates=999",
    )
    outcome = result(run)
    assert outcome["cost"]["updates"] == outcome["targets"]["chat"]["updates_to_best"] + 6 < 100


@pytest.mark.parametrize(
    ("setting", "scored"),
    [("w=0", ["chat"]), ("w=1", ["prose"]), ("mu=0", ["prose", "chat"]), ("mu=1", ["prose", "chat"])],
)
def test_the_ends_of_the_grids(setting, scored, tmp_path):
    assert list(result(sweep(tmp_path, *TINY, setting)[0])["scores"]) == scored


def test_a_source_only_run_is_scored_on_each_small_treebank_without_training_again(custom, files, tmp_path):
    settings = [*custom, *QUICK, "method=stl_large", "size=60", "save_model=false"]
    (run,) = sweep(tmp_path, *settings)
    trained_at = (run / "history.csv").stat().st_mtime_ns
    for other in (["pairing.small.name=renamed"], [f"pairing.small.test={files['prose', 'test']}"], []):
        assert sweep(tmp_path, *settings, *other) == [run]
    scores = [(name, each.test) for found in find_runs(tmp_path).runs for name, each in found.scores.items()]
    by_name = dict(scores)
    assert len(scores) == 4 and ("small", by_name["renamed"]) in scores and ("small", by_name["large"]) in scores
    assert (run / "history.csv").stat().st_mtime_ns == trained_at


def test_three_treebanks_have_a_weight_each(files, tmp_path):
    third = [
        f"+pairing.extra.third.file={files['chat', 'train']}",
        "loss_weight.weights={prose:0.5,third:0.3,chat:0.2}",
    ]
    (run,) = sweep(tmp_path, *TINY, *third)
    last = rows(run / "history.csv")[-1]
    assert {name: float(last[f"weight/{name}"]) for name in result(run)["scores"]} == {
        "prose": 0.5,
        "third": 0.3,
        "chat": 0.2,
    }


def test_a_model_can_be_asked_for_afterwards(tmp_path):
    (run,) = sweep(tmp_path, *TINY, "save_model=false")
    assert sweep(tmp_path, *TINY) == [run] and not (run / "model").exists()
    sweep(tmp_path, *TINY, "save_model=true")
    assert not (run / "model").exists() and Description(run).folder == tmp_path / f"{run.name}+model" / "model"


def test_tensorboard_gets_the_history(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    (run,) = sweep(tmp_path, *TINY, "tensorboard=true")
    logged = [event.value for event in EventAccumulator(str(run / "tensorboard")).Reload().Scalars("dev_las/chat")]
    assert logged == pytest.approx([float(row["dev_las/chat"]) for row in rows(run / "history.csv")], abs=1e-3)


def test_fine_tuning_starts_its_rate_again_for_the_small_treebank(tmp_path):
    settings = ["method=finetune", "method.sampler.share=0.5", "max_updates=40", "recipe.evaluate_every=10"]
    history = rows(sweep(tmp_path, *TINY, *settings)[0] / "history.csv")
    assert [float(row["in_domain_share"]) for row in history] == [0, 0, 1, 1]
    assert [float(row["rate/main"]) for row in history] == pytest.approx([0.02, 0.02 / 8] * 2)


@pytest.mark.parametrize("recipe", loss_curves.CURVES)
def test_a_seed_gives_the_recorded_losses(recipe, tmp_path):
    (run,) = sweep(tmp_path, *filled(loss_curves.CURVES[recipe]))
    loss_curves.assert_follows(run, json.loads(loss_curves.RECORDED.read_bytes())[recipe])
