"""What the first release named, trained and saved. If one of these fails, users' finished work is at stake."""

import json
import shutil

import pinned
import pytest
from support import plan, result, rows, sweep

from treeshift.parser import Parser
from treeshift.parser.reading import read

NAMES, CURVES = (json.loads((pinned.FOLDER / f"{name}.json").read_bytes()) for name in ("names", "curves"))
CORRECTED = {"pairing=sample loss_weight=uncertainty"}  # its variances had weight decay, so its results were wrong
TOLERANCE = 1e-3  # relative. SSE4, AVX2 and AVX-512 agree on these losses to five digits


def as_first_released(overrides):
    """With the defaults that have changed since, as CHANGELOG.md lists them, set to what they were."""
    earlier = ["drop_copies=false"]
    if "embedding=bert" in overrides:
        earlier.append("recipe=fast")
    if "pairing=domains" in overrides:
        earlier.append("folds=sentence")
    return [*earlier, *overrides]


@pytest.mark.parametrize(("line", "name"), NAMES.items(), ids=NAMES.values())
def test_a_command_keeps_its_name_and_hash(line, name, files, request):
    places = {"files": files["chat", "dev"].parent}
    if "{ud}" in line:
        places["ud"] = request.getfixturevalue("ud")
        places["folds"] = places["ud"].parent / "published" / "striebel2024_folds"
        if any(not places["ud"].joinpath("other").is_dir() for part in ("/other/", "{folds}") if part in line):
            pytest.skip("needs the stand-in treebanks and the authors' folds beside TREESHIFT_DATA")
    (found,) = plan(*as_first_released(pinned.filled(line.split(), **places)), "device=cpu").runs
    assert found.name[:-10] == name[:-10] and (found.name == name) != (line in CORRECTED)


def assert_follows(run, curve):
    history = rows(run / "history.csv")
    for column, expected in curve.items():
        found = [float(row[column] or 0) for row in history]  # blank where a task had no batch
        assert found == pytest.approx([value or 0 for value in expected], rel=TOLERANCE), column


@pytest.mark.parametrize("recipe", pinned.CURVES)
def test_a_seed_gives_the_same_losses(recipe, tmp_path):
    (run,) = sweep(tmp_path, *pinned.filled(pinned.CURVES[recipe]))
    assert_follows(run, CURVES[recipe])


def test_an_interrupted_run_resumes(tmp_path):
    (run,) = sweep(shutil.copytree(pinned.FOLDER / "interrupted", tmp_path / "runs"), *pinned.INTERRUPTED)
    assert result(run)["resumed_from_update"] == 8
    assert_follows(run, CURVES["interrupted"])


@pytest.mark.parametrize("embedding", pinned.MODELS)
def test_a_finished_run_is_done_and_its_model_repeats_its_parses(embedding):
    found = plan(
        *as_first_released(pinned.filled(pinned.MODELS[embedding])),
        "save_model=true",
        f"out_dir={pinned.FOLDER / 'finished'}",
    )
    (run,) = found.runs
    assert not found.pending
    expected = read(run / "predictions" / "chat-test.conllu")
    parser = Parser.load(run, encoder=str(pinned.FOLDER / "encoder") if embedding == "word_pos_bert" else None)
    assert [sentence.with_columns(annotation) for sentence, annotation in parser.annotations(expected)] == [
        f"{sentence.text}\n\n" for sentence in expected
    ]
