"""No result is lost, and no damaged file gives a traceback or a wrong number."""

import errno
import json
import os
import shutil
from unittest import mock

import pytest
from support import ROOT, TINY, contents, edit, plan, result, rows, spec, sweep, treeshift

from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.data.caches import read_cached
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.runs.job import Job, run_job
from treeshift.parser.errors import SettingsError
from treeshift.parser.reading import read
from treeshift.parser.storage.description import Description
from treeshift.parser.system.locks import locked

ALONE = [*TINY, "method=stl_small", "pairing.small_eval_cap=10"]


def flipped(content):
    """A digit past the middle becomes its neighbour, which leaves a text file well formed."""
    at = next((n for n in range(len(content) // 2, len(content)) if content[n : n + 1].isdigit()), len(content) // 2)
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def damaged_copies(source, target, pattern="**/*"):
    """Leaves `target` as `source` with one file cut, emptied, flipped or gone, for each way in turn."""
    for path in sorted(path for path in source.glob(pattern) if path.is_file() and path.stat().st_size):
        content = path.read_bytes()
        for way in (content[: len(content) // 2], b"", flipped(content), None):
            shutil.rmtree(target, ignore_errors=True)
            copy = shutil.copytree(source, target) / path.relative_to(source)
            copy.unlink() if way is None else copy.write_bytes(way)
            yield path.relative_to(source).as_posix()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return [sweep(folder, *ALONE, f"seed={seed}")[0] for seed in (1, 2)]


def test_a_damaged_run_is_named_and_redone_and_its_neighbour_is_untouched(pair, tmp_path):
    sound, victim = shutil.copytree(pair[0], tmp_path / pair[0].name), tmp_path / pair[1].name
    before = treeshift("compare", *pair, "--json").stdout
    for name in damaged_copies(pair[1], victim):
        needed = name.startswith(("result", "history", "counts"))
        states = {row["run"]: row["state"] for row in json.loads(treeshift("status", tmp_path, "--json").stdout)}
        assert states == {sound.name: "done", victim.name: "damaged" if needed else "done"}, name
        assert treeshift("compare", sound, victim, "--json", fails=needed).stdout == before * (not needed)
        if needed:
            assert [run.name for run in find_runs(tmp_path).runs] == [sound.name]
    (victim / "history.csv").write_text("")
    assert "Damaged, so left out" in treeshift("figures", tmp_path, "-o", tmp_path / "figures").stderr
    assert {row["run"] for row in rows(tmp_path / "figures/runs.csv")} == {sound.name}
    assert [each.spec.name for each in plan(*ALONE, "seed=1,2", f"out_dir={tmp_path}").pending] == [victim.name]
    sweep(tmp_path, *ALONE, "seed=2")
    assert treeshift("compare", sound, victim, "--json").stdout == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_that_an_editor_saved_in_another_encoding_is_not_damaged(pair, tmp_path, encoding):
    record = shutil.copytree(pair[0], tmp_path / pair[0].name) / "result.json"
    record.write_text(record.read_text("utf-8"), encoding)
    assert [run.record for run in find_runs(tmp_path).runs] == [run.record for run in find_runs(pair[0]).runs] != []


def test_a_damaged_model_is_refused(pair, tmp_path):
    for name in damaged_copies(pair[0] / "model", tmp_path / "model"):
        message = treeshift("parse", tmp_path / "model", pair[0] / "predictions/chat-dev.conllu", fails=True).stderr
        assert "damaged" in message or "no saved model" in message, name


def test_a_damaged_export_gives_the_same_numbers_or_none(pair, tmp_path):
    def compared(folder, **options):
        return treeshift("compare", "w=null", "w=null", "--in", folder, "--json", **options)

    treeshift("export", *pair, "-o", tmp_path / "sound")
    before = compared(tmp_path / "sound").stdout
    for name in damaged_copies(tmp_path / "sound", tmp_path / "copy", "[!.]*"):
        assert compared(tmp_path / "copy", fails=name != "scores.csv").stdout == before * (name == "scores.csv")


def test_a_damaged_resume_state_is_noticed_and_its_work_redone(tmp_path):
    settings = [*ALONE, "recipe.evaluate_every=10", "save_model=false"]
    (calm,) = sweep(tmp_path / "calm", *settings)
    (planned,) = plan(*settings).pending

    def stop(updates, *_):
        if updates > 12:
            raise KeyboardInterrupt

    stopped, run = tmp_path / "stopped" / calm.name, tmp_path / "again" / calm.name
    with pytest.raises(KeyboardInterrupt):
        run_job(Job(stopped, planned.point.config, []), Pairings(downloads=False), stop)
    for name in damaged_copies(stopped, run):
        assert run_job(Job(run, planned.point.config, []), Pairings(downloads=False)).state == "done"
        assert result(run)["scores"] == result(calm)["scores"]
        assert result(run)["resumed_from_update"] == (0 if name.startswith("resume") else 10), name


def test_a_damaged_sentence_cache_is_made_again(files, tmp_path, monkeypatch):
    (large := tmp_path / "large.conllu").write_text(3 * files["prose", "train"].read_text())
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "sound"))
    read_cached(large)
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "copy"))
    assert [read_cached(large)[0] for _ in damaged_copies(tmp_path / "sound", tmp_path / "copy")] == [read(large)] * 4


def test_a_first_release_run_with_a_cut_table_is_damaged(tmp_path):
    source = next((ROOT / "tests" / "format1").glob("*-seed*"))
    table = shutil.copytree(source, tmp_path / source.name) / "counts/chat-test-sentences.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:50]))
    assert "chat-test-sentences.csv is missing or damaged" in treeshift("status", tmp_path).stdout


def test_a_finished_run_stays_the_same_byte_for_byte_after_any_later_sweep(files, tmp_path):
    source = [*TINY, "method=stl_large"]
    other = [f"pairing.small.{split}={files['chat', 'dev']}" for split in ("train", "dev", "test")]
    later = [
        source,
        [*TINY, "save_model=false"],
        [*source, *other],  # another small treebank of the same name
        [*TINY, "save_model=true"],
        [*TINY, "recipe.frozen_updates=5"],
        source,
    ]
    before = {}
    for overrides in later:
        sweep(tmp_path, *overrides)
        now = contents(tmp_path)
        finished = {path.relative_to(tmp_path).parts[0] for path in before}
        assert {path: now[path] for path in now if path.relative_to(tmp_path).parts[0] in finished} == before
        before = now
    assert (
        len(list(tmp_path.iterdir())) == 5
    )  # the source's training and two scorings; a run, and its twin with a model
    treeshift("export", tmp_path, "-o", tmp_path / "export")
    scorings = [run for run in find_runs(tmp_path / "export").runs if run.record.model]
    assert len({run.scores["chat"].test.las for run in scorings}) == 2


def test_a_source_model_that_was_deleted_is_trained_again_beside_its_run(tmp_path):
    (run,) = sweep(tmp_path, *TINY, "method=stl_large")
    shutil.rmtree(run / "model")
    before = contents(run)
    sweep(tmp_path, *TINY, "method=stl_large", "pairing.small.name=other")
    (scoring,) = tmp_path.glob("other-parsed_by-*")
    assert contents(run) == before and Description(scoring).folder == Description(run).folder


def test_status_refuses_a_newer_format(pair, tmp_path):
    edit(shutil.copytree(pair[0], tmp_path / pair[0].name), lambda record: record.update(format=99))
    assert "Upgrade treeshift" in treeshift("status", tmp_path, fails=True).stderr


def test_the_umask_decides_who_may_read_a_run(pair):
    mask = os.umask(0o022)
    os.umask(mask)
    modes = {path.stat().st_mode & 0o777 for path in pair[0].rglob("*.*") if path.is_file() and path.name != ".lock"}
    assert modes == {0o666 & ~mask}


def test_a_file_system_without_flock_is_refused(tmp_path):
    failing = mock.patch("fcntl.flock", side_effect=OSError(errno.ENOSYS, "no"))
    with failing, pytest.raises(SettingsError, match="without flock"), locked(tmp_path / "lock"):
        pass


def test_a_hub_model_that_changes_makes_a_new_run(tiny_bert, tmp_path, monkeypatch):
    from safetensors.torch import load_file, save_file

    cached = tmp_path / "hub/models--some--encoder"
    snapshot = shutil.copytree(tiny_bert, cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    settings = [*ALONE, "embedding=word_pos_bert", "embedding.model=some/encoder"]
    (first,) = sweep(tmp_path / "runs", *settings)
    weights = snapshot / "model.safetensors"
    save_file({key: 2 * value for key, value in load_file(weights).items()}, weights)
    (second,) = sweep(tmp_path / "runs", *settings)
    assert first != second and result(second)["cost"]["features_computed"] > 0
    edit(first, lambda record: record.pop("encoder_files"))  # as the first release left it
    assert spec(*settings, f"out_dir={tmp_path / 'runs'}").directory == first
