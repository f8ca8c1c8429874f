"""What the first release named, trained and saved. If one of these fails, users' finished work is at stake."""

import json
import re
import shutil

import pinned
import pytest
from loss_curves import assert_follows
from support import plan, result, spec, sweep, trees_of

from treeshift.parser import Parser
from treeshift.parser.reading import read
from treeshift.parser.sentence import Tree

NAMES, CURVES = (json.loads((pinned.FOLDER / f"{name}.json").read_bytes()) for name in ("names", "curves"))
CORRECTED = {"pairing=sample loss_weight=uncertainty"}  # its variances had weight decay, so its results were wrong
OTHER_DATA = r"\{ud\}|gsd_tweede"  # real treebanks, and one that is split in order


def as_first_released(overrides):
    """With the defaults that have changed since, as CHANGELOG.md lists them, set to what they were."""
    earlier = ["drop_copies=false", "precision=fp32"]
    if "embedding=bert" in overrides:
        earlier.append("recipe=fast")
    if "pairing=domains" in overrides:
        earlier.append("folds=sentence")
    return [*earlier, *overrides]


@pytest.mark.parametrize("name", [name for line, name in NAMES.items() if not re.search(OTHER_DATA, line)])
def test_an_interrupted_run_would_be_found_under_its_old_name(name, files, monkeypatch):
    monkeypatch.setattr("treeshift.experiments.launch.planning.require_model", lambda model, downloads: None)
    (line,) = (line for line in NAMES if NAMES[line] == name)
    found = spec(*as_first_released(pinned.filled(line.split(), files=files["chat", "dev"].parent)), "device=cpu")
    assert (name in found.earlier_names()) != (line in CORRECTED)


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
    run = found.runs[0].directory
    assert not found.pending
    expected = read(run / "predictions" / "chat-test.conllu")
    parser = Parser.load(run, encoder=str(pinned.FOLDER / "encoder") if embedding == "word_pos_bert" else None)
    assert trees_of(parser, expected) == [Tree(list(s.heads), list(s.labels)) for s in expected]
