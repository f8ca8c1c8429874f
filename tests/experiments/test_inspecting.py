import csv
import io
import json
import random
import shlex
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from support import QUICK, TINY, browser_page, contents, result, spec, sweep, treeshift

from treeshift.experiments import display

RATES = (0.002, 0.02)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspected") / "runs"
    for rate in RATES:
        for seed in (1, 2):
            sweep(folder, *TINY, f"recipe.lr={rate}", f"seed={seed}", "save_model=false")
    return folder


@pytest.fixture
def here(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(runs, tmp_path / "runs")


def listed(*arguments):
    return json.loads(treeshift("runs", *arguments, "--json").stdout)


def test_runs_shows_only_the_settings_that_differ_and_ranks_by_dev(here):
    rows = listed()
    assert list(rows[0]) == ["hash", "state", "recipe.lr", "seed", "dev_las", "test_las", "seconds", "run"]
    assert [(row["recipe.lr"], row["seed"]) for row in rows] == [(rate, seed) for rate in RATES for seed in (1, 2)]
    assert all(row["test_las"] == result(here / row["run"])["scores"]["chat"]["test"]["las"] for row in rows)
    assert listed("--top", 1) == [max(rows, key=lambda row: row["dev_las"])]
    assert listed("--only", "recipe.lr<0.01 seed=2") == [rows[1]]
    means = listed("--mean")
    assert [row["dev_las"] for row in means] == pytest.approx(
        [(rows[n]["dev_las"] + rows[n + 1]["dev_las"]) / 2 for n in (0, 2)]
    )
    table = list(csv.DictReader(io.StringIO(treeshift("runs", "--csv", "--columns", "recipe.dropout").stdout)))
    assert [row["hash"] for row in table] == [row["hash"] for row in listed("--columns", "recipe.dropout")]
    assert "choose on test" in treeshift("runs", "--sort", "test_las", "--top", 1, fails=True).stderr
    assert "Did you mean recipe.lr?" in treeshift("runs", "--only", "lr=1", fails=True).stderr
    treeshift("export", "runs", "-o", "export")
    assert listed("export") == rows


def test_a_mistyped_value_in_a_filter_is_named(here):
    assert "no state faild" in treeshift("runs", "--only", "state=faild", fails=True).stderr
    assert "No run has method=poled" in treeshift("runs", "--only", "method=poled").stderr
    assert "nothing was removed" in treeshift("rm", "--only", "method!=mtl_shard", "--yes", fails=True).stderr
    options = [
        "--only",
        "recipe.lr=0.02,0.03",
        "--name",
        "chta=Chat",
        "--name",
        "gain=Gain",
        "--baseline",
        "recipe.lr=0.002",
    ]
    printed = treeshift("table", "runs", "--rows", "recipe.lr", *options)
    assert "No run has recipe.lr=0.03" in printed.stderr
    assert "called chta" in printed.stderr
    assert "| Gain |" in printed.stdout


def test_parse_takes_a_hash(here, files):
    (run,) = sweep(here, *TINY, "max_updates=1")
    assert "\troot\t" in treeshift("parse", run.name[-10:], files["chat", "dev"]).stdout


def test_the_commands_import_no_torch(here):
    first, second = (row["hash"] for row in listed()[:2])
    commands = [["runs"], ["status"], ["show", first], ["diff", first, second], ["rm", first, "-y"], ["cancel"]]
    script = f"""
import contextlib, sys
from treeshift.experiments.cli import main
for words in {commands}:
    with contextlib.suppress(SystemExit):
        main(words)
assert "torch" not in sys.modules
"""
    assert (
        "Moved 1 run"
        in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    )


def test_a_table_fits_a_terminal_and_is_whole_in_a_pipe(monkeypatch):
    header, rows = ["hash", "a", "b", "c", "score"], [["1234", "日本語" * 9, "x" * 40, "y\x1b[2J" * 8, 1.5]]
    assert "x" * 40 in display.table_lines(header, rows, optional=["a", "b", "c"])[1]
    monkeypatch.setenv("COLUMNS", "45")
    with mock.patch.object(sys.stdout, "isatty", lambda: True):
        *lines, note = display.table_lines(header, rows, optional=["a", "b", "c"])
    assert lines[1].endswith("1.50") and len(lines[0]) <= 45 and note.endswith(": c") and "\x1b" not in lines[1]


def test_show_explains_a_run_and_changes_none_of_its_files(here):
    row = listed()[-1]
    before = contents(here / row["run"])
    shown = json.loads(treeshift("show", row["hash"][:5], "--json").stdout)
    assert shown["settings"]["recipe.lr"] == 0.02 and list(shown["other_seeds"]) == ["1"]
    assert spec(*shlex.split(shown["command"])[1:]).name == row["run"]
    assert (here / row["run"] / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert before.items() <= contents(here / row["run"]).items()
    assert "null" not in (here / row["run"] / ".hydra" / "config.yaml").read_text()
    assert "update 20" in treeshift("show", here / row["run"], "--log").stdout
    assert "no run zzz" in treeshift("show", "zzz", fails=True).stderr


def test_show_gives_the_cause_of_a_failure(here):
    with pytest.raises(Exception, match="1 failed"):
        sweep(here, *TINY, "recipe.lr=1e30", "seed=1")
    (row,) = listed("--only", "state=failed")
    assert row["recipe.lr"] == 1e30 and "Try a lower learning rate" in treeshift("show", row["hash"]).stdout


def test_diff_names_what_differs(here):
    first, _, second, _ = listed()
    found = json.loads(treeshift("diff", first["hash"], second["hash"], "--json").stdout)
    assert found["settings"] == {"recipe.lr": list(RATES)} and not found["data"] and not found["versions"]
    assert found["comparisons"]["chat"]["difference"] == pytest.approx(second["test_las"] - first["test_las"])
    assert "are the same" in treeshift("diff", first["hash"], first["hash"]).stdout


def test_rm_asks_and_can_be_undone(here):
    before = contents(here)
    with mock.patch("sys.stdin", io.StringIO("")):
        assert "Nothing was removed" in treeshift("rm", "--only", "recipe.lr=0.02", fails=True).stderr
    treeshift("rm", "--only", "recipe.lr=0.02", "--yes")
    assert [row["recipe.lr"] for row in listed("--columns", "recipe.lr")] == [0.002, 0.002]
    treeshift("rm", "--restore")
    assert contents(here) == before


def test_rm_names_the_runs_that_need_a_removed_model(here):
    (source,) = sweep(here, *TINY, "method=stl_large", "max_updates=1")
    (warm,) = sweep(here, *TINY, "method=stl_small", "max_updates=1", f"init={source}")
    (scored,) = here.glob("*parsed_by*")
    printed = treeshift("rm", source, "--yes").stdout
    assert warm.name in printed and scored.name in printed and warm.exists()


def test_a_damaged_run_goes_into_the_trash_before_it_is_trained_again(here):
    run = here / listed()[0]["run"]
    (run / "history.csv").write_text("mine")
    sweep(here, *TINY, "recipe.lr=0.002", "seed=1")
    assert [path.read_text() for path in here.glob(".trash/*/*/history.csv")] == ["mine"]
    assert listed()[0]["state"] == "done"


@pytest.mark.parametrize("seed", range(4))
def test_rerun_gives_the_same_run_from_a_directory_and_from_an_export(seed, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(seed)
    shutil.copy(files["chat", "train"], "mine.conllu")
    own = ["pairing=custom", f"pairing.large.file={files['prose', 'dev']}", "pairing.small.file=mine.conllu"]
    methods = ["w=0.3 mu=0.6", "auxiliary=adversarial loss_weight=dwa", "method=finetune", "sampling_weight=cooldown"]
    settings = [*(own if seed % 2 else TINY), *QUICK, *methods[seed].split(), f"seed={draw.randrange(99)}"]
    settings += draw.sample(
        ["recipe.dropout=0.21", "embedding=word", "small_size=30", "subset=random", "recipe.clip=2"], 3
    )
    (run,) = sweep("runs", *settings)
    treeshift("export", "runs", "-o", "export")
    moved = [f"pairing.large.file={files['prose', 'dev']}"] * (seed % 2)  # an export has no paths outside the project
    for place, more in (("runs", []), ("export", moved)):
        treeshift("rerun", run.name[-10:-3], "--in", place, f"out_dir=from-{place}", "threads=1", *more)
        assert result(tmp_path / f"from-{place}" / run.name)["scores"] == result(run)["scores"]


def test_rerun_takes_overrides_and_sweeps(here):
    treeshift("rerun", listed()[0]["hash"], "seed=2,3", "threads=1")
    assert [row["seed"] for row in listed("--only", "recipe.lr=0.002")] == [1, 2, 3]


def test_rerun_names_data_that_is_missing_or_has_changed(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = shutil.copy(files["chat", "dev"], tmp_path / "mine.conllu")
    (run,) = sweep("runs", "pairing=custom", f"pairing.small.file={mine}", "method=stl_small", *QUICK, "max_updates=1")
    treeshift("export", "runs", "-o", "export")
    mine.write_text(mine.read_text().replace("nsubj", "csubj", 1))
    for place in ("runs", "export"):
        assert "that this run was trained with" in treeshift("rerun", run.name, "--in", place, fails=True).stderr
    mine.unlink()
    message = treeshift("rerun", run.name, "--in", "export", fails=True).stderr
    assert "mine.conllu" in message and "100 sentences, checksum" in message


def test_the_report_filters_sorts_and_overlays_runs(here, files, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    own = ["pairing=custom", f"pairing.small.file={files['chat', 'dev']}", f"pairing.small.name='{name}'"]
    sweep(here, *own, "method=stl_small", *QUICK)
    treeshift("report", "runs", "-o", "report.html")
    with browser_page(tmp_path / "report.html") as page:
        shown = page.locator("#runs tbody tr:visible")
        assert shown.count() == 5 and name in page.inner_text("#runs") and not page.locator("img[src=x]").count()
        page.fill("#filter", "recipe.lr<0.01")
        assert page.inner_text("#run-count") == "2 of 5 runs"
        page.fill("#filter", "")
        page.click("#runs th:has-text('dev_las')")
        column = page.locator("#runs th").all_inner_texts().index("dev_las")
        scores = [float(row.locator("td").nth(column).inner_text()) for row in shown.all()]
        assert scores == sorted(scores) and scores[0] < scores[-1]
        for row in shown.all():
            row.locator("input").check()
        assert page.locator("#dev-curves .trace").count() == page.locator("#loss-curves .trace").count() == 9
        shown.first.locator("button").click()
        assert "treeshift-train" in page.inner_text("#run-details")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
