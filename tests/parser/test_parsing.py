import gzip
import json
import shutil

import conllu
import numpy as np
import pytest
from support import ROOT, command, is_tree, result, trees_of

from treeshift.analysis.records.runs import find_runs
from treeshift.parser import Parser, scoring
from treeshift.parser.errors import DataError, ModelError, SettingsError
from treeshift.parser.network.network import predict
from treeshift.parser.network.predictors.lemma_scripts import ScriptLexicon, applied, lemma_inventory
from treeshift.parser.reading import read
from treeshift.parser.storage.saved_model import SavedModel

MARK = "# annotation = model-labelled, to be corrected\n"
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
        trees = zip(gold, trees_of(Parser.load(trained, **options), gold))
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
    assert command("treeshift", "parse", KEPT, predictions).stdout.replace(MARK, "") == predictions.read_text()
    for folder in (KEPT, KEPT.parent / "export"):
        (run,) = find_runs(folder).runs
        counts = run.sentences("chat", "test")
        assert 100 * sum(counts["labelled"]) / sum(counts["words"]) == result(KEPT)["scores"]["chat"]["test"]["las"]
        command("treeshift", "report", folder, "-o", tmp_path / "report.html")


def test_several_cores_give_the_output_of_one(source_model, full, tmp_path):
    (tmp_path / "long").write_text((full / "prose/train.conllu").read_text() * 4)
    one, two = (command("treeshift", "parse", source_model, tmp_path / "long", "--threads", n).stdout for n in (1, 2))
    assert one == two and one.count("\troot\t") == 4800


def test_a_few_words_are_parsed_alike_without_loading_the_compiler(source_model, full):
    parser, gold = Parser.load(source_model), read(full / "chat/dev.conllu")
    assert [next(parser.annotations([sentence])) for sentence in gold] == list(parser.annotations(gold))
    script = f"import sys, treeshift.parser as p; p.Parser.load({str(source_model)!r}).annotate('Ta ban.')"
    script += "; print(*sys.modules)"
    assert not {"numba", "scipy", "hydra"} & set(command("python", "-c", script).stdout.split())


def test_remembered_spellings_and_quick_lemmas_are_the_plain_ones(source_model, full, monkeypatch):
    monkeypatch.setattr("treeshift.parser.network.encoders.spelling._REMEMBERED", 50)
    saved, gold = SavedModel(source_model), read(full / "chat/train.conllu")
    plain = saved.network(saved.route.checkpoint)
    wanted = predict(plain, [plain.vocabulary.encode(sentence) for sentence in gold])
    assert [annotation for _, annotation in Parser.load(source_model).annotations(gold)] == wanted
    pairs = [
        ("Cats", "cat"),
        ("dogs", "dog"),
        ("went", "go"),
        ("gesagt", "sagen"),
        ("gefragt", "fragen"),
        ("USA", "USA"),
    ]
    inventory = lemma_inventory([*pairs, ("NATOs", "NATO"), ("EUs", "EU"), *((f"@u{n}", "@user") for n in range(12))])
    lexicon, forms = (
        ScriptLexicon(inventory),
        [*(form for form, _ in pairs), "s", "get", "gemacht", "@me", "UNS", "İs"] * 20,
    )
    scores = np.random.default_rng(0).normal(0, 6, (len(forms), lexicon.classes)).astype(np.float32)
    fits = [[0, *(applied(script, form) is not None for script in inventory["names"][1:])] for form in forms]
    biases = lexicon.biases(forms, memory=True)
    assert np.array_equal((biases >= 0)[:, 1:], np.array(fits)[:, 1:])
    assert lexicon.best_lemmas(forms, scores) == list(map(lexicon.lemma, forms, (scores + biases).argmax(1).tolist()))
