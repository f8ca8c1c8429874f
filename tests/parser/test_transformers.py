import copy
import shutil
import threading
from itertools import pairwise

import numpy as np
import pytest
import torch
from support import TINY, command, is_tree, needs, result, rows, sentences, spec, sweep

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.errors import ModelError
from treeshift.parser.kernels import processor
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.network.encoders.pretrained import Pretrained, transformer_in
from treeshift.parser.network.lora import merge_adapters

hub = needs("TREESHIFT_TEST_HUB", "models from the Hugging Face hub")
SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"
SENTENCES = [["a", "bad", "cab"], ["the", "quick", "brown", "fox", "jumps"], ["ok"], ["we", "go"] * 4] * 3
CPU = torch.device("cpu")


def plain_vectors(encoder, forms):
    """The library's own way: one sentence, with its word alignment."""
    inputs = encoder.tokenizer(forms, is_split_into_words=True, return_tensors="pt")
    states, owners = encoder.model(**inputs).last_hidden_state[0], inputs.word_ids()
    return [states[0], *(states[[owner == word for owner in owners]].mean(0) for word in range(len(forms)))]


def check_against_plain(encoder):
    fast = encoder.vectors(SENTENCES)[0]
    plain = torch.stack([vector for forms in SENTENCES for vector in plain_vectors(encoder, forms)])
    torch.testing.assert_close(fast, plain, atol=2e-4, rtol=1e-3)
    probe, parameters = torch.randn_like(plain), list(encoder.parameters())
    ours, theirs = (torch.cat([g.flatten() for g in torch.autograd.grad(v, parameters, probe)]) for v in (fast, plain))
    assert (ours - theirs).norm() < 1e-4 * theirs.norm()


@pytest.mark.parametrize("packed", [True, False])
def test_packed_rows_and_sorted_parts_keep_the_vectors_and_the_gradient(tiny_bert, packed):
    encoder = Pretrained(tiny_bert)
    assert encoder.first_position == 0
    encoder.first_position = 0 if packed else None
    windows = [window for forms in SENTENCES for window in encoder.splitter.windows(forms)]
    computed = sum(len(call) * max(sum(len(w.ids) for w in row) for row in call) for call in encoder.arrange(windows))
    assert computed < 1.15 * sum(len(window.ids) for window in windows)
    check_against_plain(encoder)


@pytest.mark.parametrize("packed", [True, False])
def test_inference_on_a_cpu_reads_many_sentences_in_small_calls(tiny_bert, packed):
    encoder = Pretrained(tiny_bert)
    encoder.first_position = 0 if packed else None
    sizes = []
    encoder.model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].numel()))
    whole = encoder.vectors(SENTENCES * 40)
    assert max(sizes) > 2000
    sizes.clear()
    with torch.no_grad():
        torch.testing.assert_close(encoder.vectors(SENTENCES * 40), whole, atol=2e-4, rtol=1e-3)
    assert max(sizes) < 1000


@hub
def test_a_real_model_packs_too():
    encoder = Pretrained(SMALL_BERT)
    assert encoder.first_position == 0
    check_against_plain(encoder)


@pytest.fixture(params=["tiny", pytest.param(SMALL_BERT, marks=hub)])
def encoder(request, tiny_bert):
    return Pretrained(tiny_bert if request.param == "tiny" else request.param)


def test_every_word_gets_a_vector(encoder):
    forms = ["\u200b", "a-" * 236 + "a", "x" * 473, *["word", "another"] * 400, "\ufffd"]
    windows, pieces = encoder.splitter.windows(forms), encoder.splitter.pieces(forms)
    assert len(windows) > 2 and max(len(window.ids) for window in windows) <= encoder.config.max_position_embeddings
    owned = [(owner, piece) for window in windows for owner, piece in zip(window.owners, window.ids) if owner > 0]
    assert owned == [(word, piece) for word, own in enumerate(pieces, 1) for piece in own]
    with torch.no_grad():
        vectors = encoder.vectors([forms, ["short"]])[0]
    assert len(vectors) == len(forms) + 3 and (vectors.norm(dim=1) > 0.1).all()


def test_the_cache_computes_each_sentence_once_under_parallel_use(tiny_bert, tmp_path):
    caches = [FeatureCache(tmp_path, FrozenFeatures(str(tiny_bert), 4, 20, CPU), "tiny") for _ in range(3)]
    threads = [threading.Thread(target=cache.get, args=(SENTENCES,)) for cache in caches]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert sorted(cache.features.computed for cache in caches) == [0, 0, 4]
    expected = copy.copy(caches[0].features).compute(SENTENCES)
    for path in tmp_path.rglob("*.npy"):
        path.write_bytes(path.read_bytes()[:200])
    for found, wanted, forms in zip(caches[0].get(SENTENCES), expected, SENTENCES, strict=True):
        assert found.shape == (len(forms) + 1, 4, 16) and np.array_equal(found, wanted)


def test_a_second_run_computes_no_features_until_the_cache_is_cleared(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "cache"))
    frozen = [*TINY, "method=stl_small", "embedding=word_pos_bert", f"embedding.model={tiny_bert}"]
    first, second = (sweep(tmp_path, *frozen, f"seed={seed}")[0] for seed in (1, 2))
    assert result(first)["cost"]["features_computed"] > 200 and result(second)["cost"]["features_computed"] == 0
    parsed = command("treeshift", "parse", first, first / "predictions/chat-test.conllu").stdout
    assert parsed == (first / "predictions/chat-test.conllu").read_text()
    with pytest.raises(ModelError, match="Cannot load the encoder"):
        Parser.load(first, encoder=str(tmp_path)).parse([["a"]], tags=[["N"]])
    assert "tiny-bert" in command("treeshift", "cache").stdout
    command("treeshift", "cache", "--clear")
    assert not list((tmp_path / "cache").rglob("*.npy"))


def test_a_frozen_encoder_may_move_and_be_saved_anew_but_not_change(tiny_bert, tmp_path):
    source = shutil.copytree(tiny_bert, tmp_path / "encoder")
    (run,) = sweep(tmp_path, *TINY, "method=stl_small", "embedding=word_pos_bert", f"embedding.model={source}")
    expected = Parser.load(run).parse([["tabas", "un", "bon"]], tags=[["N"] * 3])
    encoder = Pretrained(source)
    encoder.save_description(tmp_path / "moved")
    encoder.model.half().save_pretrained(tmp_path / "moved")
    assert Parser.load(run, encoder=str(tmp_path / "moved")).parse(expected) == expected
    torch.manual_seed(0)
    torch.nn.init.normal_(encoder.model.encoder.layer[-1].output.dense.weight, std=0.3)
    encoder.model.save_pretrained(source)
    with pytest.raises(ModelError, match="is not the transformer that this model was trained with"):
        Parser.load(run)


def test_fine_tuning_follows_the_second_papers_rates_and_saves_a_model_that_stands_alone(tiny_bert, tmp_path):
    source = shutil.copytree(tiny_bert, tmp_path / "encoder")
    settings = ["pairing=sample", "embedding=bert", "recipe=striebel2024", "recipe.label_dim=8", "recipe.arc_dim=8"]
    settings += ["recipe.batch_size=2", "mu=0.5", "max_updates=30", "threads=1"]
    (run,) = sweep(tmp_path, *settings, f"embedding.model={source}")
    assert spec(*settings, f"embedding.model={tiny_bert}").name == run.name
    rates = [[float(row[f"rate/{group}"]) for group in ("main", "encoder")] for row in rows(run / "history.csv")]
    after = 1e-4 * (1 + 31 * 5 / 955) / 32
    assert rates == [pytest.approx([1e-4 / 32, 0]), pytest.approx([after, 0.38 * after], rel=1e-5)]
    shutil.rmtree(source)
    (tokens,) = Parser.load(run).parse([["tabas", "un", "bon"] * 20])
    assert is_tree([token["head"] for token in tokens]) and not any(":" in token["deprel"] for token in tokens)


def test_the_encoder_is_frozen_at_first(tiny_bert):
    from treeshift.experiments.runs.assembly import assemble

    trainer, _ = assemble(spec(*TINY, "embedding=bert", f"embedding.model={tiny_bert}", "recipe.frozen_updates=2"), CPU)
    weight = trainer.network.encoder.pretrained.model.encoder.layer[0].output.dense.weight
    before, changed = weight.detach().clone(), []
    for _ in range(3):
        trainer.update(np.arange(4))
        changed.append(not torch.equal(before, weight))
    assert changed == [False, False, True]


@pytest.mark.parametrize("model", ["tiny", pytest.param(SMALL_BERT, marks=hub)])
def test_rounded_features_are_near_the_plain_ones_and_do_not_depend_on_their_batch(model, tiny_bert):
    source = str(tiny_bert) if model == "tiny" else model
    plain, rounded = (FrozenFeatures(source, 2, 20, CPU, rounded=way) for way in (False, True))
    forms = [sentence.forms for sentence in sentences()]
    wanted, found = (np.concatenate(each.compute(forms)).astype(float) for each in (plain, rounded))
    assert np.linalg.norm(found - wanted) < 0.15 * np.linalg.norm(wanted - wanted.mean(0))
    assert np.array_equal(np.concatenate([rounded.compute([one])[0] for one in forms]), found)
    assert rounded.settings != plain.settings


def test_depth_and_pooling_choose_the_layers_and_the_pieces(tiny_bert):
    whole = Pretrained(tiny_bert)
    with torch.no_grad():
        third = whole.model(**whole.tokenizer("cab", return_tensors="pt"), output_hidden_states=True).hidden_states[3][
            0
        ]
        for pooling, pieces in (("mean", [1, 2, 3]), ("first", [1]), ("ends", [1, 3])):
            found = Pretrained(tiny_bert, depth=0.75, pooling=pooling).vectors([["cab"]])[0, 1]
            torch.testing.assert_close(found, third[pieces].mean(0))


def test_only_the_top_layers_learn_and_the_rest_is_saved_once(tiny_bert, tmp_path):
    source = shutil.copytree(tiny_bert, tmp_path / "encoder")
    (run,) = sweep(tmp_path, *TINY, "recipe=transformer", "recipe.tuned_layers=1", f"embedding.model={source}")
    before = Pretrained(source).state_dict()
    shutil.rmtree(source)
    after = Parser.load(run).models[0].network.encoder.pretrained.state_dict()
    changed = {key for key in after if not torch.equal(before[key], after[key])}
    assert changed == {key for key in before if ".layer.2." in key} and not any(".layer.3." in key for key in after)
    holders = [path.name for path in (run / "model").glob("weights-*") if b"word_embeddings" in path.read_bytes()]
    assert holders == ["weights-fixed.safetensors"]


def tuning(tiny_bert, *overrides):
    """Return a trainer that tunes two of four layers, its transformer, and a list that grows when layer 0 runs."""
    options = ["recipe=tuned", "recipe.tuned_layers=2", "embedding.depth=1", "precision=fp32", "max_updates=40"]
    trainer, _ = assemble(spec(*TINY, *options, f"embedding.model={tiny_bert}", *overrides), CPU)
    transformer, calls = transformer_in(trainer.network), []
    transformer.model.encoder.layer[0].register_forward_hook(lambda *_: calls.append(1))
    return trainer, transformer, calls


@pytest.mark.parametrize("embedding", ["embedding=bert", "embedding.layers=2"])
def test_the_fixed_layers_are_run_only_once_and_training_is_the_same(tiny_bert, embedding):
    skipping, _, calls = tuning(tiny_bert, embedding)
    whole, transformer, all_calls = tuning(tiny_bert, embedding)
    transformer.lower.forget()
    for trainer in (skipping, whole):
        torch.manual_seed(0)
        trainer.network.train()
        trainer.optimizer.step = lambda rates: None  # which leaves the gradients
        trainer.update(next(trainer.batches()))
    assert all_calls and not calls
    for mine, theirs in zip(skipping.network.learners(), whole.network.learners(), strict=True):
        torch.testing.assert_close(mine.grad, theirs.grad, atol=1e-4, rtol=1e-3)
    assert skipping.network.weights().keys() == whole.network.weights().keys()
    transformer_in(skipping.network).vectors([["never", "seen", "before"]])
    assert calls


def test_caching_the_fixed_layers_does_not_run_the_top_layer(tiny_bert):
    _, transformer, lowest_calls = tuning(tiny_bert, "embedding.layers=2")
    top_calls = []
    transformer.model.encoder.layer[-1].register_forward_hook(lambda *_: top_calls.append(1))
    with transformer.lower.recording():
        transformer.vectors([["never", "seen", "before"]], 2)
    assert lowest_calls and not top_calls
    transformer.vectors([["never", "seen", "before"]], 2)
    assert len(lowest_calls) == len(top_calls) == 1


def test_fixed_layers_that_the_network_reads_are_not_skipped(tiny_bert):
    trainer, _, calls = tuning(tiny_bert, "embedding.layers=4")
    trainer.update(next(trainer.batches()))
    assert calls


def test_the_fixed_layers_states_keep_to_their_limit(tiny_bert, monkeypatch):
    monkeypatch.setattr("treeshift.parser.network.encoders.lower_layers.MAX_LAYER_CACHE_BYTES", 1)
    trainer, transformer, calls = tuning(tiny_bert, "embedding.layers=2")
    longest = max(trainer.dev["prose"].examples, key=len).forms
    transformer.vectors([longest], 2, 20)
    assert transformer.lower.is_full and calls


@pytest.mark.parametrize(
    ("given", "embedding", "recipe"),
    [
        ("recipe=accurate predict=all", "word_char_bert", "accurate"),
        ("embedding=word_char_bert predict=all", "word_char_bert", "accurate"),
        ("recipe=transformer predict=all", "bert", "transformer"),
        ("embedding=bert recipe=fast", "bert", "fast"),
        ("embedding=word_char_bert recipe=fast", "word_char_bert", "fast"),
    ],
)
def test_a_recipe_brings_its_embedding(given, embedding, recipe, tiny_bert):
    config = spec("pairing=sample", *given.split(), f"embedding.model={tiny_bert}").config
    assert (config.embedding.name, config.recipe.name) == (embedding, recipe)
    assert config.embedding.depth == (1 if (embedding, recipe) == ("bert", "fast") else 0.75)


@pytest.mark.parametrize(
    ("recipe", "able", "wanted"),
    [("transformer", True, "bf16"), ("transformer", False, "fp32"), ("fast", True, "bf16")],
)
def test_bf16_is_chosen_by_the_processor(recipe, able, wanted, tiny_bert, monkeypatch):
    monkeypatch.setattr(processor, "has_fast_bfloat16", lambda: able)
    assert (
        spec(*TINY, "embedding=bert", f"recipe={recipe}", f"embedding.model={tiny_bert}").settings["precision"]
        == wanted
    )


LORA = ["recipe=tuned", "recipe.tuned_layers=2", "embedding.depth=1", "recipe.lora_rank=2", "precision=fp32"]


def test_lora_trains_only_its_adapters_and_merging_keeps_each_checkpoints_vectors(tiny_bert):
    trainer, transformer, _ = tuning(tiny_bert, "recipe.lora_rank=2")
    network, checkpoints, vectors = trainer.network, {}, {}
    learning = [name for name, parameter in transformer.named_parameters() if parameter.requires_grad]
    assert len(learning) == 2 * 6 * 2 and all("lora_" in name for name in learning)  # layers, linear maps, factors
    for update, batch in zip(range(2), trainer.batches()):
        network.train()
        trainer.update(batch)
        checkpoints[update] = {key: tensor.clone() for key, tensor in network.weights().items()}
        vectors[update] = transformer.eval().vectors([["a", "cab"]]).detach()
    assert not torch.allclose(vectors[0], vectors[1], atol=1e-3)
    for update, weights in merge_adapters(network, checkpoints).items():
        network.load_weights(weights)
        torch.testing.assert_close(transformer.vectors([["a", "cab"]]), vectors[update], atol=1e-4, rtol=1e-4)
    assert not any("lora_" in key for key in network.state_dict())


def test_a_lora_run_saves_a_plain_model_whose_weights_changed_by_that_rank(tiny_bert, tmp_path):
    def encoder_of(run):
        return transformer_in(Parser.load(run).models[0].network).state_dict()

    (first,) = sweep(tmp_path / "first", *TINY, *LORA, f"embedding.model={tiny_bert}")
    (second,) = sweep(tmp_path / "second", *TINY, *LORA, f"init={first}")
    for before, after in pairwise([Pretrained(tiny_bert).state_dict(), encoder_of(first), encoder_of(second)]):
        assert before.keys() == after.keys()
        changes = [after[key] - before[key] for key in after if not torch.equal(before[key], after[key])]
        assert [int(torch.linalg.matrix_rank(change, rtol=1e-2)) for change in changes] == [2] * 12
