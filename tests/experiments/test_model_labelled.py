"""A model's parses are not gold until their user says that they are corrected."""

import gzip

import pinned_0_1
import pytest
from support import spec, treeshift, validate

from treeshift.parser import Parser
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read, read_gold


@pytest.fixture(params=["parse", "select", "annotate", "words", "predictions"])
def parsed(request, source_model, full, tmp_path):
    path, text = tmp_path / "new trees.conllu", full / "chat" / "dev.conllu"
    if request.param == "parse":
        treeshift("parse", source_model, text, "-o", path)
    elif request.param == "select":
        treeshift("select", source_model, text, "-n", 60, "-o", path)
    elif request.param == "predictions":
        (predictions,) = source_model.parent.glob("chat-parsed_by-*/predictions/chat-dev.conllu")
        path.write_bytes(predictions.read_bytes())
    else:
        parser = Parser.load(source_model)
        if request.param == "annotate":
            sentences = parser.annotate(text.read_text(), "conllu")
        else:
            sentences = parser.parse([sentence.forms for sentence in read(text)])
        path.write_text("".join(sentence.serialize() for sentence in sentences))
    return path


def test_they_are_refused_everywhere_until_they_are_marked(parsed, full, tmp_path):
    settings = ["pairing=custom", f"pairing.small.file={parsed}", "method=stl_small", "skip_bad=true"]
    with pytest.raises(TreeshiftError, match=r"a model's parses.*treeshift data corrected '.*new trees.conllu'"):
        spec(*settings)
    for command in (
        ["data", "check", parsed],
        ["evaluate", parsed, parsed],
        ["compare", parsed, parsed, "--gold", parsed],
        ["adapt", "--source", full / "prose", "--target", parsed, "-o", tmp_path / "adapted"],
    ):
        assert "treeshift data corrected" in treeshift(*command, fails=True).stderr
    trees = [sentence.tree for sentence in read(parsed)]
    assert f"{len(trees)} trees marked as corrected" in treeshift("data", "corrected", parsed).stdout
    assert [sentence.tree for sentence in read(parsed)] == trees
    assert "No problems" in treeshift("data", "check", parsed).stdout and spec(*settings).parts


def test_a_corrected_tree_that_is_parsed_again_is_model_labelled_again(source_model, tmp_path):
    (tmp_path / "text").write_text("Ta ban dus. Un fen dus.\n")
    treeshift("parse", source_model, tmp_path / "text", "-o", tmp_path / "first.conllu.gz")
    treeshift("data", "corrected", tmp_path / "first.conllu.gz")
    assert b"# annotation = corrected" in gzip.decompress((tmp_path / "first.conllu.gz").read_bytes())
    treeshift("parse", source_model, tmp_path / "first.conllu.gz", "-o", tmp_path / "again.conllu")
    text = (tmp_path / "again.conllu").read_text()
    assert text.count("# annotation") == text.count("# annotation = model-labelled") == text.count("# sent_id")
    validate(tmp_path / "again.conllu")


def test_a_broken_file_is_not_marked(tmp_path):
    text = "#annotation=model-labelled\n1\tHi\t_\t_\t_\t_\t1\troot\t_\t_\n"
    (tmp_path / "mine").write_text(text)
    assert "cycle" in treeshift("data", "corrected", tmp_path / "mine", fails=True).stderr
    assert (tmp_path / "mine").read_text() == text


@pytest.mark.parametrize("command", [["select", "-n", "2"], ["parse"]])
def test_corrected_trees_are_kept_when_their_file_is_written_again(command, tmp_path):
    model, output = pinned_0_1.FOLDER / "packaged", tmp_path / "next.conllu"
    arguments = [*command, model, pinned_0_1.FOLDER / "parses" / "input.txt", "-o", output]
    treeshift(*arguments)
    treeshift("data", "corrected", output)
    corrected = output.read_text()
    treeshift(*arguments)
    (aside,) = tmp_path.glob("next-*.conllu")
    assert aside.read_text() == corrected != output.read_text()


ROWS = "1\tTa\tta\tDET\t_\t_\t2\t{}\t_\t_\n2\t{}\tban\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
MARK = "# annotation = model-labelled, to be corrected\n"


def test_what_annotation_tools_write_joins_the_users_trees_without_editing(tmp_path):
    def arborator(user, time, label, noun):
        return f"# sent_id = {noun}\n# user_id = {user}\n# timestamp = {time}\n{MARK}" + ROWS.format(label, noun)

    exports = {
        "inception": "# sent_id = 1\n# text = Ta fen\n" + ROWS.format("det", "fen"),  # it drops other comments
        "conllueditor": f"# sent_id = 2\n# text = Ta dus\n{MARK}" + ROWS.format("det", "dus"),
        "upload": arborator("upload", 1700000000000.5, "dep", "bon") + arborator("upload", 1700000000000, "dep", "mo"),
        "a": arborator("a", 1700000009000, "det", "bon") + arborator("a", 1700000009000, "dep", "mo"),
        "validated": arborator("validated", 1700000005000, "det", "mo"),
    }
    for name, text in exports.items():
        (tmp_path / name).write_text(text)
    (mine := tmp_path / "mine.conllu").write_text(ROWS.format("det", "ban").strip())
    for _ in range(2):
        treeshift("data", "corrected", *(tmp_path / name for name in exports), "--add-to", mine)
    found = [(tree.forms[1], tree.labels[0]) for tree in read_gold(mine)]
    assert found == [(noun, "det") for noun in ("ban", "fen", "dus", "bon", "mo")]
    (tmp_path / "other").write_text(exports["inception"].replace("det", "dep"))
    conflict = treeshift("data", "corrected", tmp_path / "inception", tmp_path / "other", "--add-to", mine, fails=True)
    assert "several versions" in conflict.stderr
