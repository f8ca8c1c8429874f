"""treeshift replaces a file only if it wrote that file, from that input, and nobody has changed it since."""

import json
import shutil
import subprocess

import pinned_0_2
import pytest
from support import BIN, FAULTS, rows, treeshift

MODEL, RUNS = pinned_0_2.FOLDER / "packaged", pinned_0_2.FOLDER / "runs"
TEXT = pinned_0_2.FOLDER / "parses" / "input.txt"


def posts(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts, 1)))
    return path


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("second", ["2024", "2023"])
def test_the_output_of_another_input_is_kept_when_that_input_is_gone(second, tmp_path):
    posts(tmp_path / "2023/posts.jsonl", "Ta ban dus.")
    treeshift("parse", MODEL, tmp_path / "2023", "-o", f"{tmp_path}/parsed/")
    first = visible(tmp_path / "parsed")["posts.conllu"]
    shutil.rmtree(tmp_path / "2023")
    posts(tmp_path / second / "posts.jsonl", "Un fen dus.")
    treeshift("parse", MODEL, tmp_path / second, "-o", f"{tmp_path}/parsed/")
    found = visible(tmp_path / "parsed")
    assert b"fen" in found.pop("posts.conllu")
    assert list(found.values()) == [first]


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["parse", MODEL, TEXT, "-o", "{}/trees.conllu"], "trees.conllu"),
        (["parse", MODEL, TEXT, "-o", "{}/words.csv"], "words.csv"),
        (["select", MODEL, FAULTS / "unseen-punctuation.txt", "-n", "2", "-o", "{}/next.conllu"], "next.conllu"),
        (["report", *RUNS.glob("*-w0.7-*"), "-o", "{}/report.html"], "report.html"),
        (["figures", *RUNS.glob("*-w0.7-*"), "-o", "{}"], "notes.md"),
        (["export", RUNS, "-o", "{}"], "scores.csv"),
    ],
)
def test_an_edited_output_is_kept_and_an_untouched_one_is_replaced(arguments, name, tmp_path):
    arguments = [str(word).replace("{}", str(tmp_path)) for word in arguments]
    treeshift(*arguments)
    written = visible(tmp_path)
    treeshift(*arguments)
    assert visible(tmp_path) == written
    (tmp_path / name).write_bytes(written[name] + b"mine\n")
    treeshift(*arguments)
    found = visible(tmp_path)
    assert [found.pop(copy) for copy in found.keys() - written.keys()] == [written[name] + b"mine\n"]
    assert found == written


def test_a_file_of_the_users_own_is_kept(tmp_path):
    (tmp_path / "gold.conllu").write_text("mine")
    treeshift("parse", MODEL, TEXT, "-o", tmp_path / "gold.conllu")
    assert b"mine" in visible(tmp_path).values()


def test_another_option_on_the_same_input_leaves_no_copy(tmp_path):
    for options in ([], ["--confidence"]):
        treeshift("parse", MODEL, TEXT, "-o", tmp_path / "trees.conllu", *options)
    assert list(visible(tmp_path)) == ["trees.conllu"]


def test_a_second_shard_is_refused_the_file_of_the_first(tmp_path):
    arguments = ["parse", MODEL, pinned_0_2.FOLDER / "corpus", "-o", tmp_path / "all.jsonl", "--shard"]
    treeshift(*arguments, "1/2")
    before = visible(tmp_path)
    assert "holds shard 1/2" in treeshift(*arguments, "2/2", fails=True).stderr
    treeshift(*arguments, "1/2")
    assert visible(tmp_path) == before


@pytest.mark.parametrize("earlier", ["parsed/", "all.conllu"])
def test_our_own_outputs_are_not_parsed_again(earlier, tmp_path):
    corpus = posts(tmp_path / "corpus/posts.jsonl", "Ta ban dus.").parent
    treeshift("parse", MODEL, corpus, "-o", tmp_path / "once.csv")
    treeshift("parse", MODEL, corpus, "-o", f"{corpus}/{earlier}")
    treeshift("parse", MODEL, corpus, "-o", tmp_path / "words.csv")
    assert rows(tmp_path / "words.csv") == rows(tmp_path / "once.csv")


def test_a_package_keeps_hidden_files_and_the_model_of_another_run(tmp_path):
    compact, swift = (next(RUNS.glob(f"prose*-{name}-*")) for name in ("compact", "swift"))
    folder = tmp_path / "model"
    treeshift("package", compact, "-o", folder)
    (folder / ".git").mkdir()
    for hidden in (".DS_Store", ".git/HEAD"):
        (folder / hidden).write_text("hidden")
    treeshift("package", compact, "-o", folder)
    assert list(tmp_path.glob("[!.]*")) == [folder]
    first = visible(folder)
    treeshift("package", swift, "-o", folder)
    assert visible(next(tmp_path.glob("model-*/"))) == first != visible(folder)
    assert (folder / ".git/HEAD").read_text() == "hidden"


@pytest.fixture
def adapted(full, tmp_path):
    """A folder with two rounds, and the arguments of an update."""
    folder = shutil.copytree(pinned_0_2.FOLDER / "adapted", tmp_path / "adapted")
    return folder, ["adapt", "--update", "--source", full / "prose", "--test", full / "chat/test.conllu", "-o", folder]


def test_a_report_that_a_kill_has_left_behind_is_written(adapted, full):
    folder, update = adapted
    shutil.copy(folder / "rounds/1/report.html", folder)
    (folder / "model/.DS_Store").write_text("")
    treeshift(*update, "--target", full / "chat/train.conllu")
    assert "Round by round" in (folder / "report.html").read_text()


def test_two_updates_at_once_keep_both_rounds(adapted, full, tmp_path):
    folder, update = adapted
    blocks = (full / "chat/train.conllu").read_text().split("\n\n")
    for count in (50, 70):
        (tmp_path / f"{count}.conllu").write_text("\n\n".join(blocks[:count]) + "\n")
    processes = [subprocess.Popen([BIN / "treeshift", *update, "--target", tmp_path / f"{n}.conllu"]) for n in (50, 70)]
    assert [process.wait() for process in processes] == [0, 0]
    rounds = json.loads((folder / "summary.json").read_text())["rounds"]
    assert sorted(each["trees"] for each in rounds[2:]) == [50, 70]
    assert json.loads((folder / "rounds/3/model/model.json").read_text())["run"] == rounds[2]["model"]
