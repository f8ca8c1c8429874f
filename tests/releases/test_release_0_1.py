"""What version 0.1.0 wrote opens whole. If one of these fails, users' finished work is at stake."""

import json
import shutil

import pinned_0_1 as pinned
import pytest
from support import contents, plan, result, rows, spec, sweep, trees_of, treeshift

from treeshift.analysis.records.runs import find_runs
from treeshift.parser import Parser
from treeshift.parser.errors import ModelError, TreeshiftError
from treeshift.parser.reading import read

RUNS = pinned.FOLDER / "runs"


def run_of(recipe):
    (run,) = (path for path in RUNS.glob(f"*-{recipe}-*") if recipe != "fast" or "w0.7" in path.name)
    return run


def word_rows(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("recipe", pinned.RECIPES)
def test_a_finished_run_is_skipped_and_its_model_repeats_its_parses(recipe, full):
    found = plan(*pinned.filled(pinned.RECIPES[recipe], full), "save_model=true", f"out_dir={RUNS}")
    assert {planned.directory for planned in found.runs} == {run_of(recipe)} and not found.pending
    expected = read(run_of(recipe) / "predictions" / "chat-test.conllu")
    parser = Parser.load(run_of(recipe), encoder=str(pinned.ENCODER) if recipe == "accurate" else None)
    pairs = [pair for s, tree in zip(expected, trees_of(parser, expected)) for pair in zip(zip(*s.tree), zip(*tree))]
    alike = sum(before == after for before, after in pairs) / len(pairs)
    assert alike >= (0.97 if recipe == "accurate" else 1)  # 8-bit features differ a little between processors


@pytest.mark.parametrize(
    ("model", "name"),
    [(run_of("compact"), "compact"), (run_of("swift"), "swift"), ("packaged", "compact"), ("adapted/model", "adapted")],
)
def test_raw_text_is_cut_and_annotated_as_it_was(model, name):
    parsed = treeshift("parse", pinned.FOLDER / model, pinned.FOLDER / "parses" / "input.txt").stdout
    assert word_rows(parsed) == word_rows((pinned.FOLDER / "parses" / f"{name}.conllu").read_text())


def test_a_source_only_run_serves_both_its_targets_and_scores_a_third_without_changing(tmp_path):
    for overrides, sentences in zip(pinned.SOURCE_ONLY, (30, 20)):
        training, scoring = (planned.done for planned in plan(*overrides, f"out_dir={RUNS}").runs)
        assert list(training.scores) == ["prose"] and scoring.path == training.path
        assert len(scoring.sentences("chat", "test")["words"]) == sentences
        assert len(read(scoring.predictions("chat", "test"))) == sentences
    copy = shutil.copytree(training.path, tmp_path / training.path.name)
    before = contents(copy)
    assert sweep(tmp_path, *overrides, "pairing.small_eval_cap=10") == [copy] and contents(copy) == before
    assert len(find_runs(tmp_path).runs) == 4


def test_an_interrupted_run_resumes_to_the_same_end(tmp_path):
    (run,) = sweep(shutil.copytree(pinned.FOLDER / "interrupted", tmp_path / "runs"), *pinned.INTERRUPTED)
    assert result(run)["resumed_from_update"] == 8
    for found, expected in zip(
        rows(run / "history.csv"), rows(pinned.FOLDER / "uninterrupted-history.csv"), strict=True
    ):
        assert float(found["loss/chat"]) == pytest.approx(float(expected["loss/chat"]), rel=1e-3)


def test_runs_and_their_export_draw_alike_and_count_as_done(tmp_path):
    for name in ("runs", "export"):
        assert not find_runs(pinned.FOLDER / name).damaged
        treeshift("figures", pinned.FOLDER / name, "-o", tmp_path / name)
    assert rows(tmp_path / "runs" / "runs.csv") == rows(tmp_path / "export" / "runs.csv")
    assert len({row["run"] for row in rows(tmp_path / "runs" / "runs.csv")}) == 8 + 3  # trainings, and scorings
    assert not plan(*pinned.RECIPES["fast"], f"done_in={pinned.FOLDER / 'export'}", f"out_dir={tmp_path}").pending


def test_an_adapted_folder_is_taken_up_where_it_stands(full, tmp_path):
    folder = shutil.copytree(pinned.FOLDER / "adapted", tmp_path / "adapted")
    before = json.loads((folder / "summary.json").read_text())
    runs = set(folder.glob("runs/*"))
    treeshift("adapt", *pinned.filled(pinned.ADAPT, full), "-o", folder)
    after = json.loads((folder / "summary.json").read_text())
    assert (after["model"], after["las"]) == (before["model"], before["las"])
    assert runs <= set(folder.glob("runs/*"))
    assert all("-w0.7-" in run.name for run in set(folder.glob("runs/*")) - runs)  # it had tried w = 0.5


def test_an_adapted_folder_takes_an_update(full, tmp_path):
    folder = shutil.copytree(pinned.FOLDER / "adapted", tmp_path / "adapted")
    before = json.loads((folder / "summary.json").read_text())
    files = ["--target", full / "chat/train.conllu", "--test", full / "chat/test.conllu"]
    treeshift("adapt", "--update", *files, "-o", folder)
    first, second = json.loads((folder / "summary.json").read_text())["rounds"]
    assert (first["model"], first["las"]) == (before["model"], before["las"]) and first["test"] and second["change"]
    trained = json.loads((folder / "runs" / second["model"] / "result.json").read_text())
    assert trained["cost"]["updates"] == 20 and trained["settings"]["init"].startswith("prose-stl_large-")
    assert json.loads((folder / "rounds/1/summary.json").read_text()) == before


def test_a_warm_start_follows_an_old_model_and_is_checked_against_it(full, tmp_path):
    settings = [*pinned.filled(pinned.TYPESET, full), f"init={run_of('swift')}"]
    found = spec(*settings)
    assert found.recipe.name == "swift" and not any(
        "Left out" in line or "does not record" in line for line in found.notices
    )
    seen = tmp_path / "seen.conllu"
    seen.write_text("".join(f"{sentence.text}\n\n" for sentence in read(full / "prose" / "train.conllu")[:60]))
    target = ["pairing=custom", f"pairing.small.file={seen}", "method=stl_small"]
    treeshift("package", run_of("swift"), "-o", tmp_path / "package")
    for model in (run_of("swift"), tmp_path / "package"):
        with pytest.raises(TreeshiftError, match="has trained on every dev sentence"):
            spec(*target, f"init={model}")
    without_its_run = shutil.copytree(pinned.FOLDER / "packaged", tmp_path / "packaged")
    assert any("does not record" in line for line in spec(*target, f"init={without_its_run}").notices)


def test_an_old_model_refuses_an_encoder_whose_weights_have_changed(tmp_path):
    from safetensors.torch import load_file, save_file

    weights = shutil.copytree(pinned.ENCODER, tmp_path / "encoder") / "model.safetensors"
    save_file({key: 1.1 * tensor for key, tensor in load_file(weights).items()}, weights, {"format": "pt"})
    with pytest.raises(ModelError, match="is not the transformer"):
        Parser.load(run_of("accurate"), encoder=str(tmp_path / "encoder"))
