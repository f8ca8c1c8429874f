"""`init`: a run that starts from a trained model."""

import shutil

import pytest
import torch
import yaml
from support import ROOT, TINY, plan, result, sentences, spec, sweep

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.network import predict
from treeshift.parser.network.predictors.lemma_scripts import ScriptLexicon, extended_lemmas, lemma_inventory

CPU = torch.device("cpu")


def arcs(network, task, domain):
    examples = [network.vocabulary.encode(sentence, task, domain) for sentence in sentences("chat", "train")[:20]]
    batch = Batch(examples, CPU)
    network.eval()
    with torch.no_grad():
        return torch.from_numpy(network.predictors["trees"].scores(network.encoder(batch), batch).arcs[0])


@pytest.mark.parametrize("method", ["stl_small", "mtl_unshared", "domain_embedding"])
def test_before_its_first_update_it_scores_as_its_start_and_knows_more(method, source_model, typeset_pairing):
    old = Parser.load(source_model).models[0].network
    new = assemble(spec(*typeset_pairing, f"init={source_model}", f"method={method}"), CPU)[0].network
    for name in ("words", "characters"):
        known = getattr(old.vocabulary, name)
        assert getattr(new.vocabulary, name)[: len(known)] == known != getattr(new.vocabulary, name)
    before, after = (set(each.vocabulary.outputs["trees"][-1]["names"]) for each in (old, new))
    assert after - before == {"discourse", "parataxis", "parataxis:hashtag"} and "conj" in after
    torch.testing.assert_close(arcs(new, len(new.vocabulary.tasks) - 1, 0), arcs(old, 0, 0), atol=1e-4, rtol=1e-4)
    prose = sentences("prose")[:20]
    tags = [[a["upos"] for a in predict(n, [n.vocabulary.encode(s) for s in prose])] for n in (old, new)]
    assert sum(a == b for a, b in zip(*tags)) >= 18


def test_a_warm_start_beats_a_cold_one_and_keeps_the_tokeniser(source_model, typeset_pairing, tmp_path):
    brief = [*typeset_pairing, "method=stl_small", "small_size=10", "max_updates=15"]
    (warm,), (cold,) = sweep(tmp_path, *brief, f"init={source_model}"), sweep(tmp_path, *brief, "predict=all")
    assert result(warm)["scores"]["chat"]["test"]["las"] > result(cold)["scores"]["chat"]["test"]["las"] + 5
    assert result(warm)["settings"]["init"] == source_model.name and "-all-warm-" in warm.name
    saved = yaml.safe_load((warm / ".hydra/overrides.yaml").read_text())
    assert spec(*saved).name == warm.name
    rules = [Parser.load(run).tokeniser._rules.seen.keys() for run in (source_model, warm, cold)]
    assert rules[0] <= rules[1] and not rules[0] <= rules[2]


def test_the_hash_covers_the_model_and_not_its_place(source_model, trained, typeset_pairing, tmp_path):
    moved = shutil.copytree(source_model / "model", tmp_path / "my model (2)")
    names = [spec(*typeset_pairing, f"init={place}").name for place in (source_model, moved, trained)]
    assert names[0] == names[1] != names[2]
    assert len(plan(*typeset_pairing, f"init={source_model},{trained},null", multirun=True).runs) == 3


def test_the_network_is_the_models_and_other_sizes_are_announced(source_model, typeset_pairing):
    found = plan(*typeset_pairing, f"init={source_model}", "recipe.lstm_hidden=64")
    assert "recipe.lstm_hidden has no effect with init, whose model has its own." in found.notices
    assert assemble(next(iter(found.runs)).spec, CPU)[0].network.shape.lstm_hidden == 16


@pytest.mark.parametrize(
    ("extra", "message"),
    [("embedding=word", "has embedding=word_char, so this run cannot have word"), ("init=nowhere", "no saved model")],
)
def test_a_start_that_cannot_serve_is_refused_before_training(extra, message, source_model, typeset_pairing):
    with pytest.raises(TreeshiftError, match=message):
        spec(*typeset_pairing, f"init={source_model}", extra)


def test_a_model_of_the_first_release_is_a_start(tmp_path):
    (old,) = (ROOT / "tests" / "format1").glob("prose*")
    (run,) = sweep(tmp_path, *TINY, f"init={old}", "max_updates=2", "recipe.lr=1e-6")
    las = [result(each)["scores"]["chat"]["dev"]["las"] for each in (old, run)]
    assert abs(las[0] - las[1]) < 1


@pytest.mark.parametrize("then", ["recipe=accurate", "recipe=transformer"])
def test_frozen_features_carry_over_and_may_thaw(then, tiny_bert, typeset_pairing, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    small = [*typeset_pairing, "method=stl_small", "recipe.frozen_dim=16", "embedding.rounded=false"]
    (first,) = sweep(tmp_path, *small, "predict=all", "recipe=accurate", f"embedding.model={encoder}")
    warm = [*small, f"init={first}", then]
    network = assemble(spec(*warm), CPU)[0].network
    (second,) = sweep(tmp_path, *warm, "recipe.lr=1e-6")
    las = [result(run)["scores"]["chat"]["dev"]["las"] for run in (first, second)]
    assert abs(las[0] - las[1]) < 1 and bool(network.optimiser_groups()["encoder"]) == (then == "recipe=transformer")
    if then == "recipe=transformer":  # it now holds its transformer
        shutil.rmtree(encoder)
        (third,) = sweep(tmp_path, *small, f"init={second}")
        assert Parser.load(third).annotate("Ta ban dus.")[0][0]["head"] is not None


def test_extended_lemmas_keep_the_old_and_prefer_the_new():
    old = lemma_inventory([("cats", "cat"), ("dogs", "dog"), ("went", "go"), ("saw", "see")])
    new = lemma_inventory([("walked", "walk"), ("talked", "talk"), ("saw", "saw"), ("mice", "mouse")])
    both = extended_lemmas(old, new)
    lexicon = ScriptLexicon(both)
    assert both["names"][: len(old["names"])] == old["names"]
    wanted = {"cats": "cat", "went": "go", "saw": "saw", "mice": "mouse", "talked": "talk"}
    assert {form: lexicon._first(form) for form in wanted} == wanted
