"""`adapt`, and what hands its model on: `package`, the hub and spaCy."""

import json
import shlex
import shutil
from dataclasses import replace as changed
from importlib import resources

import pytest
import yaml
from msgspec.structs import replace
from support import (
    FAULTS,
    NETWORK,
    browser_page,
    command,
    contents,
    plan,
    result,
    sweep,
    treeshift,
    validate,
)

from treeshift.analysis.records.runs import record_in
from treeshift.analysis.views import card as cards
from treeshift.experiments import adapt, machine
from treeshift.experiments.adaptation import efforts
from treeshift.experiments.adaptation.data import load
from treeshift.experiments.adaptation.efforts import Candidate
from treeshift.experiments.adaptation.folder import read_summary
from treeshift.experiments.adaptation.round import Round
from treeshift.experiments.config.requests import Request
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.launch.sweeper import open_session
from treeshift.parser import Parser, evaluate
from treeshift.parser.errors import ModelError
from treeshift.parser.reading import read
from treeshift.parser.storage.description import Description

SMALL = [*NETWORK[:2], *NETWORK[3:], "recipe.char_dim=8", "recipe.affix_dim=8", "recipe.tagger_dim=16"]
SMALL += ["recipe.batch_size=100", "max_updates=16", "threads=1", "workers=1"]


def write(path, trees):
    path.write_text("".join(f"{tree.text}\n\n" for tree in trees))


@pytest.fixture(scope="module")
def inputs(full, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "mes données (1)"
    folder.mkdir()
    shutil.copy(full / "prose/dev.conllu", folder / "news.conllu")
    shutil.copy(full / "chat/test.conllu", folder / "forum.conllu")
    test = read(full / "chat/train.conllu")[:30]
    write(folder / "test.conllu", test)
    write(folder / "mine.conllu", [*read(full / "chat/dev.conllu"), *test[:3]])
    (folder / "posts.txt").write_text("".join(f"{s.comment('text')}\n" for s in read(full / "chat/train.conllu")))
    return folder


def arguments(inputs):
    files = ["--source", "news.conllu", "forum.conllu", "--target", "mine.conllu", "--unlabelled", "posts.txt"]
    return [
        "adapt",
        *files,
        "--format",
        "lines",
        "--effort",
        "quick",
        "-o",
        "out",
        "--test",
        "test.conllu",
        "pairing.small.folds=3",
        *SMALL,
    ]


@pytest.fixture(scope="module")
def adapted(inputs):
    return command("treeshift", *arguments(inputs), cwd=inputs)


def test_it_leaves_a_model_a_report_and_a_summary(adapted, inputs, tmp_path):
    summary = json.loads((inputs / "out/summary.json").read_text())
    assert summary["interval"][0] < summary["las"] < summary["interval"][1] and summary["sentences"] == 100
    assert summary["sources"] == ["forum", "news"] and len(summary["candidates"]) == 6
    assert any(name.startswith("recommended") for name in summary["candidates"])
    assert "method=recommended" in next(line for line in summary["commands"] if "init=" in line)
    assert summary["verdict"] in adapted.stdout and "this takes about" in adapted.stderr.partition("treeshift-train")[0]
    assert result(inputs / "out/runs" / summary["model"])["data"]["small"]["sentences"] == 100
    assert f"scores {summary['las']:.1f} LAS" in (inputs / "out/report.html").read_text()
    card = (inputs / "out/model/README.md").read_text()
    assert f"{summary['las']:.2f}" in card and str(inputs.parent) not in card
    assert "| mine |" in card and ("| forum |" in card) == ("-warm-" in summary["model"])
    assert " pairing.small.file=mine.conllu " in card
    parsed = treeshift("parse", inputs / "out/model", inputs / "posts.txt", "--confidence", "-o", tmp_path / "parsed")
    validate(tmp_path / "parsed")
    assert "calibration" not in parsed.stderr


def test_a_card_counts_the_sentences_that_its_start_saw(trained):
    whole = record_in(trained)
    sampled = replace(whole, data={role: replace(size, sentences=7) for role, size in whole.data.items()})
    text = cards.card("chat", [sampled, whole], "", [], [], None)
    assert f"| prose | SYNTHETIC | {whole.data['large'].sentences} |" in text


def test_its_commands_are_ordinary_ones_and_a_second_call_trains_nothing(adapted, inputs):
    printed = [line.strip() for line in adapted.stderr.splitlines() if line.startswith("  treeshift-train")]
    before = json.loads((inputs / "out/summary.json").read_text())
    assert printed == before["commands"]
    for line in printed:
        found = plan(*shlex.split(line)[2:], multirun=True)
        assert found.runs and not (found.pending or found.problems or found.missing)
    assert "started" not in command("treeshift", *arguments(inputs), cwd=inputs).stderr
    assert json.loads((inputs / "out/summary.json").read_text()) == before


def test_no_fold_is_taught_by_a_model_that_saw_its_test_sentences(adapted, inputs):
    students = [result(run) for run in (inputs / "out/runs").glob("unlabelled+*")]
    folds = [(r["settings"]["data"]["small"]["fold"], r["origins"]["unlabelled"]["labelled_by"]) for r in students]
    assert len(folds) >= 3 and all(f"-fold{fold}-" in teacher for fold, (teacher,) in folds)


def test_the_scores_of_an_earlier_target_stay_out_of_the_report(adapted, inputs, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    source = shlex.split(json.loads((inputs / "out/summary.json").read_text())["commands"][0])[2:]
    sweep(tmp_path / "out/runs", *source, "pairing.small.name=earlier", "fold=0")
    command("treeshift", *arguments(inputs), cwd=tmp_path)
    assert list(tmp_path.glob("out/runs/earlier-parsed_by-*/result.json"))
    assert "earlier" not in (tmp_path / "out/report.html").read_text().replace(str(tmp_path), "")


def test_select_passes_over_the_test_set(adapted, inputs):
    refused = treeshift("select", inputs / "out/model", inputs / "test.conllu", "-n", "5", fails=True)
    assert "annotated already" in refused.stderr


def test_the_test_set_is_never_trained_on_and_is_scored_as_evaluate_scores_it(adapted, inputs, tmp_path):
    test, model = json.loads((inputs / "out/summary.json").read_text())["test"], inputs / "out/model"
    gold = read(inputs / "test.conllu")
    for run in (inputs / "out/runs").glob("*/model"):  # the target and the text both hold test sentences
        assert len(unseen_by(run, gold)) == test["trees"] == 30
    (tmp_path / "text").write_text(" ".join(sentence.comment("text") for sentence in gold))
    for source, scores in ((inputs / "test.conllu", test), (tmp_path / "text", test["raw"])):
        treeshift("parse", model, source, "-o", tmp_path / "parsed")
        found = evaluate(inputs / "test.conllu", tmp_path / "parsed")
        assert (scores["las"], scores["lemmas"]) == (found.las, found.lemmas)


def test_an_update_trains_one_run_and_keeps_the_round_before(adapted, inputs, full, tmp_path):
    out = shutil.copytree(inputs / "out", tmp_path / "out")
    before, model, runs = (
        json.loads((out / "summary.json").read_text()),
        contents(out / "model"),
        set(out.glob("runs/*")),
    )
    new = read(full / "chat/train.conllu")[100:140]
    new[0] = changed(new[0], text=new[0].with_columns({"deprel": ["oops", *new[0].labels[1:]]}).strip())
    write(tmp_path / "mine.conllu", [*read(inputs / "mine.conllu"), *new])
    assert "keeps the last source" in treeshift("adapt", "--update", "-o", out, "--source", "prose", fails=True).stderr
    untouched = contents(out)
    assert "have not changed" in treeshift("adapt", "--update", "-o", out, "--target", inputs / "mine.conllu").stderr
    assert contents(out) == untouched
    printed = treeshift("adapt", "--update", "-o", out).stdout  # the project has moved, and its trees with it
    after = json.loads((out / "summary.json").read_text())
    assert len(set(out.glob("runs/*")) - runs) == 1 + before["way"]["taught"] and after["way"] == before["way"]
    assert [(row["round"], row["trees"], row["is_update"]) for row in after["rounds"]] == [
        (1, 100, False),
        (2, 140, True),
    ]
    assert after["rounds"][1]["change"][0] == pytest.approx(after["test"]["las"] - before["test"]["las"])
    assert "The change since round 1 is" in printed
    assert sorted(contents(out / "rounds/1/model").values()) == sorted(model.values())
    line = read(tmp_path / "mine.conllu")[103].line + new[0].text.partition("\toops\t")[0].count("\n")
    with browser_page(out / "report.html") as page:
        assert page.locator(".verdict").first.inner_text() == after["verdict"]
        assert page.evaluate("document.images[0].naturalWidth") and page.locator("img").get_attribute("alt")
        assert f"mine.conllu, line {line}: " in page.locator(".suspect summary").first.inner_text()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_colleagues_model_is_a_source(source_model, inputs, tmp_path):
    treeshift("package", source_model, "-o", tmp_path / "theirs")
    small = ["max_updates=8", "threads=1", "workers=1", "pairing.small.folds=3"]
    summary = adapt(
        tmp_path / "theirs", inputs / "mine.conllu", output=tmp_path / "out", effort="quick", overrides=small
    )
    assert summary.way == Candidate() and len(summary.candidates) == 2 and " for the source's model" in summary.verdict
    assert not list(tmp_path.glob("out/runs/*stl_large*"))
    stored = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary.las, list(summary.interval), summary.run) == (stored["las"], stored["interval"], stored["model"])
    assert summary.winner in summary.candidates and Parser.load(summary.model).annotate("Ta ban dus.")
    assert (tmp_path / "out" / summary.start / "model.json").read_text() == (tmp_path / "theirs/model.json").read_text()


def test_the_best_effort_fine_tunes_the_large_encoder_if_memory_allows(inputs, tiny_bert, tmp_path, monkeypatch):
    shipped = yaml.safe_load((resources.files("treeshift.conf") / "recipe/large.yaml").read_bytes())["embedding"]
    assert (shipped["model"], shipped["depth"]) == efforts.LARGE_ENCODER
    monkeypatch.setattr(efforts, "LARGE_ENCODER", (str(tiny_bert), 1.0))
    small = [*SMALL, "max_updates=4", "pairing.small.folds=3", "device=cpu"]
    summary = adapt(inputs / "news.conllu", inputs / "mine.conllu", output=tmp_path, effort="best", overrides=small)
    records = [record_in(run).settings.whole for run in tmp_path.glob("runs/*-fold[0-9]-*")]
    assert {each["recipe"]["name"] for each in records} == {"accurate", "large"}
    assert {each["embedding"]["depth"] for each in records} == {1.0} and len(summary.candidates) == 5

    monkeypatch.setattr(machine, "memory", lambda: 1e8)
    with open_session(["pairing=custom", *small]) as session:
        data = load(summary.given, checked(session.points()[0].config))
        stand_in = Request(settings={"embedding.model": str(tiny_bert)})  # for XLM-R base too
        monkeypatch.setattr(session, "trainings", lambda request, plan=session.trainings: plan(request | stand_in))
        fresh, update = (Round(session, summary.given, data, tmp_path, summary) for _ in range(2))
        update.is_update, update.start = True, tmp_path / summary.start
        assert fresh.effort.tunes and not fresh.effort.large and update.effort.large


def test_the_best_effort_tries_more_and_hands_back_a_student(inputs, tiny_bert, tmp_path):
    files = ["--source", inputs / "news.conllu", "--target", inputs / "mine.conllu", "--test", inputs / "test.conllu"]
    files += ["--unlabelled", inputs / "posts.txt", "--format", "lines", "-o", tmp_path]
    small = [*SMALL, "max_updates=4", "pairing.small.folds=3", f"embedding.model={tiny_bert}"]
    (tmp_path / "student").mkdir()
    (tmp_path / "student/essay.txt").touch()
    assert "student holds other files" in treeshift("adapt", *files, "--effort=best", *small, fails=True).stderr
    (tmp_path / "student/essay.txt").unlink()

    command("treeshift", "adapt", *files, "--effort=best", *small)
    summary = read_summary(tmp_path)
    assert len(summary.candidates) == 6
    assert len(list(tmp_path.glob("runs/*-tuned-*-fold[0-9]-*"))) >= 3
    assert Parser.load(tmp_path / "model").annotate("Ta ban dus.")[0][0]["upos"]
    student = Description(tmp_path / "student")
    assert student.recipe == "swift" and student.identity == summary.student.run
    assert list(record_in(tmp_path / "runs" / student.identity).models_behind) == [summary.run]
    assert len(unseen_by(tmp_path / "student", read(inputs / "test.conllu"))) == summary.student.test["trees"] == 30
    assert f"{summary.student.test['las']:.1f} LAS on your test trees" in summary.verdict

    write(tmp_path / "fewer.conllu", read(inputs / "mine.conllu")[4:])
    later = adapt(target=tmp_path / "fewer.conllu", output=tmp_path, update=True)
    assert Description(tmp_path / "student").identity == later.student.run != student.identity
    assert Description(tmp_path / "rounds/1/student").identity == student.identity


def test_without_target_trees_it_says_that_there_is_no_score(inputs, tmp_path):
    sources = ["--source", inputs / "news.conllu", inputs / "forum.conllu"]
    done = command(
        "treeshift", "adapt", *sources, "--target", inputs / "posts.txt", "--effort=quick", "-o", tmp_path, *SMALL
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["las"], summary["sentences"], summary["sources"][0]) == (None, 0, "forum")
    assert all("could not be scored" in text for text in (done.stdout, (tmp_path / "report.html").read_text()))
    assert Parser.load(tmp_path / "model").annotate("Ta ban dus.")[0][0]["upos"]
    other = treeshift(
        "adapt", *sources, "--target", inputs / "posts.txt", "--effort=quick", "-o", tmp_path / "b", *SMALL
    )
    assert "taken from the cache" in other.stderr and "started" not in other.stderr


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("--source nowhere", "is no file, no folder"),
        ("--unlabelled nowhere", "is not a file"),
        (f"--unlabelled {FAULTS / 'conll2009.txt'}", "CoNLL 2009"),
        ("--test nowhere", "no such file"),
        ("--update", "nothing to update"),
        ("w=0.5", "adapt chooses w itself"),
        ("seed=1,2", "one value for each setting"),
        ("recipe.lstm_hiden=3", "Did you mean recipe.lstm_hidden"),
        ("pairing.small.folds=90", "too few"),
    ],
)
def test_mistakes_stop_it_before_any_training(extra, message, inputs, tmp_path):
    files = ["--source", inputs / "news.conllu", "--target", inputs / "mine.conllu", "--effort=quick"]
    assert message in treeshift("adapt", *files, "-o", tmp_path / "out", *extra.split(), fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_a_package_parses_as_its_run_and_replaces_only_a_package(trained, files, tmp_path):
    for task in ("chat", "prose"):
        treeshift("package", trained, "-o", tmp_path / "model", "--task", task)
        wanted = (trained / f"predictions/{task}-test.conllu").read_text()
        assert treeshift("parse", tmp_path / "model", files[task, "test"]).stdout == wanted
        assert len(list((tmp_path / "model").glob("weights-*"))) == 1
    card = (tmp_path / "model/README.md").read_text()
    assert all(
        text in card
        for text in (
            f"| LAS | {result(trained)['scores']['prose']['test']['las']:.2f} |",
            "SYNTHETIC",
            "w=0.6",
            "XPOS tags",
        )
    )
    (tmp_path / "model/README.md").write_text("edited")
    treeshift("package", trained, "-o", tmp_path / "model", "--task", "prose")
    assert (tmp_path / "model/README.md").read_text() == "edited"
    treeshift("package", trained, "-o", tmp_path / "model")
    assert [path.read_text() for path in tmp_path.glob("model-card-*")] == ["edited"]
    (tmp_path / "model/notes.txt").write_text("mine")
    for folder in (tmp_path / "model", trained / "model"):
        assert "holds other files" in treeshift("package", trained, "-o", folder, fails=True).stderr
    assert (tmp_path / "model/notes.txt").exists()


def test_a_hub_name_is_loaded_through_the_hubs_own_cache(source_model, tmp_path, monkeypatch):
    from huggingface_hub import constants

    repository, revision = tmp_path / "hub/models--lab--parser", "0" * 40
    treeshift("package", source_model, "-o", repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Parser.load("lab/parser").annotate("Ta ban dus.") == Parser.load(source_model).annotate("Ta ban dus.")
    with pytest.raises(ModelError, match="none could be downloaded"):
        Parser.load("lab/other")


def test_the_spacy_component_keeps_the_text_and_fills_the_doc(source_model, full):
    spacy = pytest.importorskip("spacy")
    nlp = spacy.blank("xx")
    nlp.add_pipe("treeshift", config={"model": str(source_model)})
    text = " ".join(s.comment("text") for s in read(full / "prose/dev.conllu")[:8])
    texts = [text, f"  {text}\n\n\tTa  ban. ", "", " \n"]
    docs = list(nlp.pipe(texts))
    assert [doc.text for doc in docs] == texts
    wanted = Parser.load(source_model).annotate(text)
    assert [sentence.text for sentence in docs[0].sents] == [tokens.metadata["text"] for tokens in wanted]
    found = [
        word
        for t in docs[0]
        for word in t._.words or [{"form": t.text, "upos": t.pos_, "lemma": t.lemma_, "deprel": t.dep_.lower()}]
    ]
    words = [token for tokens in wanted for token in tokens if isinstance(token["id"], int)]
    assert any(token._.words for token in docs[0])
    assert all([w[key] for w in found] == [w[key] for w in words] for key in ("form", "upos", "lemma", "deprel"))
    assert [t.head.text for t in docs[0] if t.dep_ == "det" and not t.head._.words][:3] == [
        tokens.filter(id=t["head"])[0]["form"] for tokens in wanted for t in tokens if t["deprel"] == "det"
    ][:3]
