import gzip
import json
import shutil

import conllu
import pytest
from support import ROOT, command, is_tree, result

from treeshift.analysis.records.runs import find_runs
from treeshift.parser import Parser, scoring
from treeshift.parser.errors import DataError, ModelError, SettingsError
from treeshift.parser.reading import read

KEPT = next((ROOT / "tests" / "format1").glob("*-seed*"), None)


@pytest.mark.parametrize("task", ["prose", "chat"])
def test_a_moved_model_repeats_its_runs_predictions(trained, files, tmp_path, task):
    moved = shutil.copytree(trained / "model", tmp_path / "else where")
    command("treeshift", "parse", moved, files[task, "test"], "--task", task, "-o", tmp_path / "out.conllu.gz")
    assert (
        gzip.decompress((tmp_path / "out.conllu.gz").read_bytes())
        == (trained / f"predictions/{task}-test.conllu").read_bytes()
    )


def test_a_pipe_of_text_is_parsed_by_a_model_without_tags():
    parsed = conllu.parse(command("treeshift", "parse", KEPT, input="#tag bon tabas\n\nlone\n" + "a " * 2000).stdout)
    assert [len(tokens) for tokens in parsed] == [3, 1, 2000]
    for tokens in parsed:
        assert is_tree([token["head"] for token in tokens])
        assert [token["deprel"] for token in tokens].count("root") == 1


def test_a_failure_leaves_the_old_output_as_it_was(trained, files, tmp_path):
    source, output = tmp_path / "in.conllu", tmp_path / "out.conllu"
    source.write_text(files["prose", "train"].read_text() * 2 + "1\tshort\n")
    output.write_text("precious")
    assert "should have 10 columns" in command("treeshift", "parse", trained, source, "-o", output, fails=True).stderr
    assert output.read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_python_takes_words_with_tags_or_token_lists(trained, files):
    parser, gold = Parser.load(trained), read(files["chat", "test"])
    expected = [list(sentence.heads) for sentence in read(trained / "predictions/chat-test.conllu")]
    lists = conllu.parse(files["chat", "test"].read_text())
    for parsed in (parser.parse(lists), parser.parse([s.forms for s in gold], tags=[s.xpos for s in gold])):
        assert [[token["head"] for token in tokens] for tokens in parsed] == expected
        assert conllu.parse(parsed[0].serialize())[0][0]["form"] == gold[0].forms[0]
    assert lists == conllu.parse(files["chat", "test"].read_text())
    assert parser.parse([]) == []


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([["no", "tags"]], "needs XPOS tags"),
        (["a string"], "list of sentences"),
        ([[]], "has 0 words"),
        ([[3]], "not a string"),
    ],
)
def test_python_refuses_what_it_cannot_parse(trained, sentences, message):
    with pytest.raises(DataError, match=message):
        Parser.load(trained).parse(sentences)


def test_the_joint_and_the_quantised_models_score_as_they_should(trained, files):
    gold = read(files["chat", "test"])

    def las(**options):
        trees = Parser.load(trained, **options).stream(gold)
        return scoring.count(gold, [tree for _, tree in trees]).las

    assert las(joint=True) == result(trained)["joint"]["scores"]["chat"]["test"]["las"]
    assert las(quantised=True) == pytest.approx(las(), abs=1.5)


def test_a_model_that_cannot_be_used_says_why(trained, tmp_path):
    with pytest.raises(SettingsError, match="It has: prose, chat"):
        Parser.load(trained, task="news")
    with pytest.raises(ModelError, match="no saved model"):
        Parser.load(tmp_path)
    model = shutil.copytree(trained / "model", tmp_path / "model")
    manifest = json.loads((model / "model.json").read_text())
    del manifest["checksum"]  # as the first release wrote it
    narrower = {**manifest, "architecture": {**manifest["architecture"], "arc_dim": 3}}
    for text, message in (
        (json.dumps({**manifest, "format": 99}), "Upgrade"),
        ("{", "damaged"),
        ("[]", "damaged"),
        (json.dumps(narrower), "do not fit"),
    ):
        (model / "model.json").write_text(text)
        with pytest.raises(ModelError, match=message):
            Parser.load(model)
    (model / "model.json").write_text(json.dumps(manifest))
    for weights in model.glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(ModelError, match="checksum"):
        Parser.load(model)


def test_format_1_opens_whole(tmp_path):
    """tests/format1 is never regenerated: it stands for users' old runs. It was trained on the sample."""
    predictions = KEPT / "predictions" / "chat-test.conllu"
    assert command("treeshift", "parse", KEPT, predictions).stdout == predictions.read_text()
    for folder in (KEPT, KEPT.parent / "export"):
        (run,) = find_runs(folder).runs
        counts = run.sentences("chat", "test")
        assert 100 * sum(counts["labelled"]) / sum(counts["words"]) == result(KEPT)["scores"]["chat"]["test"]["las"]
        command("treeshift", "report", folder, "-o", tmp_path / "report.html")
