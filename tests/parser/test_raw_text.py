"""predict=all, from training to annotated text."""

import json
import logging
import re
import shutil

import conllu
import pytest
from support import FAULTS, QUICK, ROOT, plan, result, rows, spec, sweep, treeshift, validate

from treeshift.analysis.records.runs import find_runs
from treeshift.parser import Parser
from treeshift.parser.errors import DataError, TreeshiftError
from treeshift.parser.network.predictors.lemma_scripts import ScriptLexicon, applied, lemma_inventory, script_of
from treeshift.parser.reading import read

COLUMNS = ("upos", "xpos", "feats", "lemmas")
SMALL = [*QUICK, "recipe.char_dim=16", "recipe.affix_dim=16", "recipe.tagger_dim=16", "recipe.evaluations=2"]
TEXT = "Ta ban tabas abba bon.  Un\tbon tabas.\n\nOh #bon https://example.org/a 👩🏽‍💻 :)\u00a0ok"


@pytest.fixture(scope="module")
def settings(full):
    places = f"pairing.large.dir={full / 'prose'}", f"pairing.small.dir={full / 'chat'}"
    return ["pairing=custom", *places, "size=200", "predict=all", *SMALL]


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("all"), *settings, "max_updates=150")[0]


def without(source, folder, *columns):
    folder.mkdir()
    for path in source.iterdir():
        blank = [s.with_columns({name: [None] * len(s) for name in columns}) for s in read(path)]
        (folder / path.name).write_text("".join(blank))
    return folder


def test_a_run_records_every_column_as_evaluate_scores_it(run, full):
    scores = result(run)["scores"]["small"]["test"]
    found = treeshift("evaluate", full / "chat/test.conllu", run / "predictions/small-test.conllu", "--json")
    for name in ("las", *COLUMNS):
        assert scores[name] == pytest.approx(json.loads(found.stdout)[name]) and scores[name] > (
            50 if name == "las" else 85
        )


def test_it_reads_no_gold_column(run, full, tmp_path):
    bare = without(full / "chat", tmp_path / "bare", "lemma", "upos", "xpos", "feats")
    parsed = treeshift("parse", run, bare / "test.conllu").stdout
    assert parsed == (run / "predictions/small-test.conllu").read_text()


@pytest.mark.parametrize(("task", "domain", "form"), [("large", "prose", "raw"), ("small", "chat", "lines")])
def test_raw_text_scores_like_gold_tokens(run, full, tmp_path, task, domain, form):
    gold, text, out = full / domain / "test.conllu", tmp_path / "text", tmp_path / "out.conllu"
    text.write_text("\n".join(sentence.comment("text") for sentence in read(gold)))
    treeshift("parse", run, text, "--task", task, "-o", out, *["--format", form] * (form != "raw"))
    found = json.loads(treeshift("evaluate", gold, out, "--json").stdout)["f1"]
    assert found["words"] == found["sentences"] == 100
    assert found["las"] == pytest.approx(result(run)["scores"][task]["test"]["las"])


def test_every_format_comes_out_valid(run, tmp_path):
    (tmp_path / "text").write_text(TEXT)
    inputs = [(tmp_path / "text", form) for form in ("raw", "lines", "text")]
    inputs += [(FAULTS / "word-a-line.txt", "vertical"), (FAULTS / "empty-node.conllu", "conllu")]
    outputs = [treeshift("parse", run, path, "--format", form).stdout for path, form in inputs]
    assert r"SpacesAfter=\t" in outputs[0] and outputs[0].count("# newpar") == 2
    renamed = (text.replace("sent_id = ", f"sent_id = {number}-") for number, text in enumerate(outputs))
    (tmp_path / "out.conllu").write_text("".join(renamed))
    validate(tmp_path / "out.conllu")


def test_python_annotates_as_the_command_does(run, tmp_path):
    parser = Parser.load(shutil.copytree(run / "model", tmp_path / "moved"))
    (tmp_path / "text").write_text(TEXT)
    found = parser.annotate(TEXT, offsets=True)
    assert found == conllu.parse(treeshift("parse", run, tmp_path / "text", "--offsets").stdout)
    for token in (token for tokens in found for token in tokens if token["misc"]):
        assert TEXT[slice(*map(int, token["misc"]["TokenRange"].split(":")))] == token["form"]
    (words,) = parser.parse([["Ta", "ban", "tabas", "."]])
    assert (words[2]["lemma"], words[2]["feats"]) == ("tabare", {"Mood": "Ind", "Tense": "Pres"})
    assert parser.annotate(" \n") == [] and len(parser.annotate("Ta ban. Un bon.\nOk", "lines")) == 2
    for bad, message in ((["a"], "one string"), ("a\ud83d", "surrogate")):
        with pytest.raises(DataError, match=message):
            parser.annotate(bad)


def test_keep_tags_keeps_what_is_filled_and_fills_the_rest(run):
    source = FAULTS / "several-roots.conllu"
    (given,) = conllu.parse(source.read_text())
    (kept,), (new,) = (conllu.parse(treeshift("parse", run, source, *flag).stdout) for flag in (["--keep-tags"], []))
    for column in ("lemma", "upos"):
        assert [t[column] for t in kept] == [t[column] for t in given] != [t[column] for t in new]
    assert all(token["xpos"] for token in kept)


def test_a_model_without_a_tokeniser_refuses_typed_text(tmp_path):
    old, text = next((ROOT / "tests" / "format1").glob("*-seed*")), tmp_path / "text"
    text.write_text("Well, this is typed text.\n")
    assert "looks untokenised" in treeshift("parse", old, text, fails=True).stderr
    assert "no tokeniser" in treeshift("parse", old, text, "--format", "raw", fails=True).stderr
    text.write_text("Well , Mr. Li is tokenised .\n")
    assert not treeshift("parse", old, text).stderr


def test_a_column_that_a_treebank_lacks_is_not_learned_from_it(settings, full, tmp_path):
    lacking = [*settings, f"pairing.small.dir={without(full / 'chat', tmp_path / 'chat', 'feats', 'lemma')}"]
    assert "small has too little FEATS to learn from, so its output has large's kind" in "".join(spec(*lacking).notices)
    assert "Too few training sentences have LEMMA" in "".join(spec(*lacking, "method=stl_small").notices)
    for method in ("mtl_shared", "pooled"):
        (found,) = sweep(tmp_path / method, *lacking, f"method={method}", "max_updates=60", "save_model=false")
        assert "feats" not in result(found)["scores"]["small"]["dev"]
        predicted = (found / "predictions/small-dev.conllu").read_text()
        assert predicted.count("Mood=Ind") > 0.7 * predicted.count("\tVERB\t") > 0


@pytest.mark.parametrize(
    "change",
    [
        *("method=stl_large", "method=mtl_unshared loss_weight=uncertainty", "method=finetune", "w=0", "mu=0"),
        *("method=domain_embedding sampling_weight=ramp", "embedding=bert", "embedding=word recipe=dakota2021"),
        "embedding=word_pos_bert embedding.tags=null",
    ],
)
def test_it_works_with_every_kind_of_run(settings, change, tiny_bert, tmp_path):
    short = ["size=30", "small_size=30", "pairing.small_eval_cap=10", "max_updates=4", f"pairing.bert={tiny_bert}"]
    (found,) = sweep(tmp_path, *settings, *short, *change.split())
    (scores,) = (run.scores["small"] for run in find_runs(tmp_path).runs if "small" in run.scores)
    assert set(COLUMNS) <= scores.test.keys()
    (tokens,) = Parser.load(found, quantised="bert" not in change).annotate("Ta ban tabas.", "lines")
    assert len(tokens) == 4 and all(token["upos"] and token["lemma"] != "_" for token in tokens)


@pytest.mark.parametrize("change", ["mu=0.5", "w=0.7"])
def test_it_works_on_domains(full, change, tmp_path):
    domains = [f"+pairing.files.{name}={full / name / 'dev.conllu'}" for name in ("prose", "chat")]
    (found,) = sweep(tmp_path, "pairing=domains", *domains, "domain=chat", "predict=all", *SMALL, change)
    assert set(COLUMNS) <= result(found)["scores"]["chat"]["test"].keys()
    assert [token["form"] for token in Parser.load(found).annotate("Bon abba ban.")[0]][1:4] == ["abba", "ab", "ta"]


def test_it_chooses_its_embedding_and_refuses_tags():
    found = spec("pairing=sample", "predict=all")
    assert (found.config.embedding.name, found.recipe.name) == ("word_char", "compact")
    assert "guessed spacing" in "".join(found.notices)
    assert len(plan("pairing=sample", "predict=trees,all").runs) == 2
    with pytest.raises(TreeshiftError, match="embedding=word_pos needs tags"):
        spec("pairing=sample", "predict=all", "embedding=word_pos")


def test_a_sweep_trains_one_tokeniser_and_replaces_a_damaged_one(settings, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(logging.getLogger("treeshift"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("treeshift"), "propagate", False)
    saved = set()
    for w, trainings in ((0.2, 1), (0.5, 1), (0.8, 2)):
        (found,) = sweep(tmp_path, *settings, "size=30", "max_updates=1", f"w={w}")
        assert caplog.text.count("Training the tokeniser") == trainings
        saved.add(next(found.glob("model/tokeniser*")).read_bytes())
        for entry in (tmp_path / "cache").glob("tokenisers/*") if w == 0.5 else ():
            entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert len(saved) == 1


def test_views_and_compare_show_any_column(settings, trained, tmp_path):
    runs = [sweep(tmp_path / "runs", *settings, f"w={w}", "save_model=false")[0] for w in (0.2, 0.8)]
    wanted = [result(each)["scores"]["small"]["dev"]["lemmas"] for each in runs]
    treeshift("figures", tmp_path / "runs", "--measure", "lemmas", "-o", tmp_path)
    drawn = [float(row["lemmas"]) for row in rows(next(tmp_path.glob("weights-*.csv"))) if row["role"] == "small"]
    assert drawn == pytest.approx(wanted, abs=1e-3) and "lemma accuracy" in (tmp_path / "index.html").read_text()
    assert set(COLUMNS) < rows(tmp_path / "runs.csv")[0].keys()
    found = json.loads(treeshift("compare", *runs, "--measure", "lemmas", "--split", "dev", "--json").stdout)["small"]
    assert [found["first"], found["second"]] == pytest.approx(wanted)
    treeshift("report", tmp_path / "runs", "--measure", "upos", "-o", tmp_path / "report.html")
    assert re.search(r"scores [\d.]+ UPOS accuracy on", (tmp_path / "report.html").read_text())
    assert "None of these runs has" in treeshift("figures", trained, "--measure", "upos", fails=True).stderr


@pytest.mark.parametrize(
    ("form", "lemma", "other", "expected"),
    [("Walked", "walk", "JUMPED", "jump"), ("gemacht", "machen", "gesagt", "sagen"), ("ROMA", "Roma", "PISA", "Pisa")],
)
def test_an_edit_script_gives_its_lemma_and_carries_over(form, lemma, other, expected):
    script = script_of(form, lemma)
    assert (applied(script, form), applied(script, other)) == (lemma, expected)


def test_a_placeholder_lemma_fits_any_number_and_no_word():
    lexicon = ScriptLexicon(lemma_inventory([(str(7**n), "NUMBER") for n in range(12)]))
    found = [{lexicon.lemma(form, n) for n in lexicon.fitting(form).nonzero()[0]} for form in ("3.14", "pi")]
    assert found == [{"3.14", "NUMBER"}, {"pi"}]
