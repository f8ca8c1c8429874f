"""What version 0.2.0 wrote opens whole. If one of these fails, users' finished work is at stake."""

import json
import shutil

import pinned_0_2 as pinned
import pytest
from support import contents, plan, result, rows, sweep, trees_of, treeshift

from treeshift.analysis import load_results
from treeshift.analysis.records.runs import find_runs
from treeshift.parser import Parser
from treeshift.parser.reading import read

RUNS = pinned.FOLDER / "runs"


def run_of(recipe):
    (run,) = (path for path in RUNS.glob(f"prose*-{recipe}-*") if recipe != "fast" or "w0.7" in path.name)
    return run


def word_rows(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def copied(name, tmp_path):
    return shutil.copytree(pinned.FOLDER / name, tmp_path / name)


@pytest.mark.parametrize("recipe", pinned.RECIPES)
def test_a_finished_run_is_skipped_and_its_model_repeats_its_parses(recipe, full):
    found = plan(*pinned.filled(pinned.RECIPES[recipe], full), "save_model=true", f"out_dir={RUNS}")
    assert found.runs[0].directory == run_of(recipe)
    assert not found.pending
    (scored,) = found.runs[-1].directory.glob("predictions/chat-test.conllu")
    expected = read(scored)
    parser = Parser.load(run_of(recipe), encoder=str(pinned.ENCODER) if recipe == "accurate" else None)
    pairs = [pair for s, tree in zip(expected, trees_of(parser, expected)) for pair in zip(zip(*s.tree), zip(*tree))]
    alike = sum(before == after for before, after in pairs) / len(pairs)
    assert alike >= (0.97 if recipe == "accurate" else 1)  # 8-bit features differ a little between processors


def test_a_source_only_run_and_its_scoring_run_are_skipped():
    training, scoring = (planned.done for planned in plan(*pinned.SOURCE_ONLY, f"out_dir={RUNS}").runs)
    assert scoring.record.model == training.name
    assert len(read(scoring.predictions("chat", "test"))) == 30


@pytest.mark.parametrize(
    ("model", "name"),
    [
        *((run_of(recipe), recipe) for recipe in ("compact", "swift", "tuned")),
        ("packaged", "compact"),
        ("adapted/model", "adapted"),
        ("adapted/rounds/1/model", "round1"),
    ],
)
def test_raw_text_is_tokenised_and_annotated_as_it_was(model, name):
    parsed = treeshift("parse", pinned.FOLDER / model, pinned.FOLDER / "parses" / "input.txt").stdout
    assert word_rows(parsed) == word_rows((pinned.FOLDER / "parses" / f"{name}.conllu").read_text())


def test_an_interrupted_run_resumes_to_the_same_end(tmp_path):
    (run,) = sweep(copied("interrupted", tmp_path), *pinned.INTERRUPTED)
    assert result(run)["resumed_from_update"] == 8
    uninterrupted = rows(pinned.FOLDER / "uninterrupted-history.csv")
    for found, expected in zip(rows(run / "history.csv"), uninterrupted, strict=True):
        assert float(found["loss/chat"]) == pytest.approx(float(expected["loss/chat"]), rel=1e-3)


def test_runs_and_their_export_draw_alike_and_count_as_done(tmp_path):
    for name in ("runs", "export"):
        assert not find_runs(pinned.FOLDER / name).damaged
        treeshift("figures", pinned.FOLDER / name, "-o", tmp_path / name)
    assert rows(tmp_path / "runs" / "runs.csv") == rows(tmp_path / "export" / "runs.csv")
    assert {row["run"] for row in rows(tmp_path / "runs" / "runs.csv")} == {path.name for path in RUNS.iterdir()}
    assert not plan(*pinned.RECIPES["fast"], f"done_in={pinned.FOLDER / 'export'}", f"out_dir={tmp_path}").pending


def test_every_column_of_the_results_keeps_its_values():
    before, now = rows(pinned.FOLDER / "export" / "scores.csv"), load_results(pinned.FOLDER / "export")
    assert len(now) == len(before)
    for old in before:
        (new,) = now[(now.run == old["run"]) & (now.treebank == old["treebank"]) & (now.split == old["split"])].iloc
        assert new["las"] == pytest.approx(float(old["las"]), abs=1e-3)
        for column in ("method", "variant", "role"):
            assert new[column] == old[column], column
        assert new["setup"].replace(", predict=all", "") == old["setup"]
        assert new["embedding"] == old["embedding"].partition(" (")[0]


def test_an_export_and_a_folder_of_figures_are_written_again_without_copies(tmp_path):
    export, figures = copied("export", tmp_path), copied("figures", tmp_path)
    treeshift("export", RUNS, "-o", export)
    assert {path.name for path in export.glob("[!.]*")} == {"runs.jsonl", "details.jsonl", "scores.csv"}
    treeshift("figures", export, "-o", figures)
    assert len(rows(figures / "runs.csv")) == len(rows(export / "scores.csv"))


def test_an_adapted_folder_takes_a_third_round(full, tmp_path):
    folder = copied("adapted", tmp_path)
    before = json.loads((folder / "summary.json").read_text())
    more = tmp_path / "more.conllu"
    more.write_text((full / "chat/train.conllu").read_text() + (full / "chat/dev.conllu").read_text())
    files = ["--source", full / "prose", "--target", more, "--test", full / "chat/test.conllu"]
    treeshift("adapt", "--update", *files, "-o", folder)
    rounds = json.loads((folder / "summary.json").read_text())["rounds"]
    assert rounds[:2] == before["rounds"]
    assert rounds[2]["change"]
    assert json.loads((folder / "rounds/2/summary.json").read_text()) == before
    kept = {path.name for path in folder.glob("[!.]*")}
    assert kept == {"model", "report.html", "summary.json", "rounds", "runs"}


def test_a_half_finished_output_folder_is_completed(tmp_path):
    parsed = copied("parsed", tmp_path)
    treeshift("parse", pinned.FOLDER / "packaged", pinned.FOLDER / "corpus", "-o", parsed, *pinned.PARSE)
    whole = {path.name: content for path, content in contents(pinned.FOLDER / "parsed-whole").items()}
    assert {path.name: path.read_bytes() for path in parsed.glob("[!.]*")} == {
        name: content for name, content in whole.items() if name.endswith(".jsonl")
    }
