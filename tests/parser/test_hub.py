"""Encoders as the Hugging Face hub and its libraries really hand them over."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import metadata

import pytest
import torch
import transformers
import yaml
from support import TINY, command, needs, sentences, sweep, treeshift

from treeshift.experiments.data import hub
from treeshift.parser import Parser
from treeshift.parser.errors import ModelError
from treeshift.parser.kernels import eight_bits as rounded
from treeshift.parser.network.encoders import loading
from treeshift.parser.network.encoders.pretrained import Pretrained

WORDS = [["ta", "ban", "dus"]]
needs_8_bits = pytest.mark.skipif(not rounded.quantising_gains(), reason="needs a CPU that multiplies in 8 bits")


def test_no_release_of_transformers_that_runs_a_configs_code_is_allowed():
    (wanted,) = (line for line in metadata.requires("treeshift") if line.startswith("transformers"))
    assert ">=5.5" in wanted


def test_a_model_keeps_to_its_encoders_revision_when_main_moves(tiny_bert, tmp_path, monkeypatch):
    from huggingface_hub import constants
    from safetensors.torch import load_file, save_file

    repository = tmp_path / "hub" / "models--lab--encoder"
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(revision, factor):
        weights = shutil.copytree(tiny_bert, repository / "snapshots" / revision) / "model.safetensors"
        save_file({key: factor * tensor for key, tensor in load_file(weights).items()}, weights, {"format": "pt"})
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(revision)

    publish("a" * 40, 1)
    (run,) = sweep(tmp_path, *TINY, "recipe=accurate", "embedding.model=lab/encoder", "max_updates=2")
    expected = Parser.load(run).parse(WORDS)
    publish("b" * 40, 2)
    assert hub.hub_revision("lab/encoder") == "b" * 40 and Parser.load(run).parse(WORDS) == expected
    (warm,) = sweep(tmp_path, *TINY, f"init={run}", "max_updates=1")
    assert Parser.load(warm).models[0].network.shape.frozen_revision == "a" * 40
    treeshift("package", run, "-o", tmp_path / "package")
    assert (
        yaml.safe_load((tmp_path / "package" / "README.md").read_text().split("---")[1])["base_model"] == "lab/encoder"
    )


def test_a_refusal_by_the_hub_shows_its_status(tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        environment |= {"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        options = {"fails": True, "env": environment, "cwd": tmp_path}
        parsing = command("treeshift", "parse", "lab/parser", input="", **options)
        training = command("treeshift-train", *TINY, "embedding=bert", "embedding.model=lab/gated", **options)
        server.shutdown()
    assert "HTTP 403" in parsing.stderr and "HTTP 403" in training.stderr


def with_network(folder, kind, size, **config):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(kind, vocab_size=size, **sizes, **config)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture
def bertweet(tmp_path):
    """The files of BERTweet's kind of tokenizer, which forgets its merges when it saves them."""
    folder = tmp_path / "bertweet"
    folder.mkdir()
    (folder / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in ("ta", "ban", "t@@", "b@@", "a@@", "a", "n")))
    (folder / "bpe.codes").write_text("t a</w> 9\nb a 8\nba n</w> 7\n")
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertweetTokenizer"}))
    return with_network(folder, "roberta", 12)


def test_a_saved_model_cuts_words_into_the_pieces_that_it_trained_on(bertweet, tmp_path):
    (run,) = sweep(tmp_path, *TINY, "embedding=bert", f"embedding.model={bertweet}", "max_updates=1")
    pieces = Pretrained(bertweet).splitter.pieces(["ta", "ban"])
    assert list(map(len, pieces)) == [1, 1]
    assert Parser.load(run).models[0].network.encoder.pretrained.splitter.pieces(["ta", "ban"]) == pieces


def test_a_tokenizer_that_cannot_be_saved_is_refused(bertweet, tmp_path, monkeypatch):
    tokenizer = Pretrained(bertweet).tokenizer
    save = tokenizer.save_pretrained
    monkeypatch.setattr(
        tokenizer, "save_pretrained", lambda folder: (save(folder), (folder / "bpe.codes").write_text(""))
    )
    (bertweet / "bpe.codes").unlink()
    shutil.copyfile(bertweet / "config.json", tmp_path / "config.json")
    with pytest.raises(ModelError, match="splits words differently"):
        loading.save_tokenizer(tokenizer, tmp_path)


def test_an_encoder_with_only_a_sentencepiece_file_loads(tmp_path):
    import sentencepiece

    with (tmp_path / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(" ".join(sentence.forms) for sentence in sentences()),
            model_writer=file,
            vocab_size=60,
            minloglevel=2,
            **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
            **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        )
    encoder = Pretrained(with_network(tmp_path, "deberta-v2", 70))
    assert encoder.vectors(WORDS).shape == (1, 4, 16) and [3] not in encoder.splitter.pieces(WORDS[0])
    assert any(line.startswith("sentencepiece") for line in metadata.requires("treeshift"))


@needs_8_bits
@pytest.mark.parametrize("sensitive", [False, True])
def test_float32_takes_over_if_any_layer_that_is_read_suffers_from_8_bits(sensitive, tiny_bert):
    encoder = Pretrained(tiny_bert)
    if sensitive:  # the first layer's output is drowned by a product's rounding, and the later layers hide that

        def disturb(layer, inputs, output):
            is_rounded = isinstance(layer.output.dense, rounded.RotatedLinear)
            return output * (2 if is_rounded else 1)

        first, second = encoder.model.encoder.layer[:2]
        first.register_forward_hook(disturb, prepend=True)
        second.register_forward_pre_hook(
            lambda layer, inputs: (
                inputs[0] / (2 if isinstance(layer.output.dense, rounded.RotatedLinear) else 1),
                *inputs[1:],
            )
        )
    with torch.no_grad():
        exact = encoder.vectors(WORDS, 4)
        assert encoder.quantise(4) != sensitive
        assert torch.equal(encoder.vectors(WORDS, 4), exact) == sensitive


@needs_8_bits
@needs("TREESHIFT_TEST_HUB", "two models from the hub")
@pytest.mark.parametrize(("name", "suits"), [("answerdotai/ModernBERT-base", False), ("FacebookAI/roberta-base", True)])
def test_8_bits_are_used_only_where_they_suit_a_real_encoder(name, suits):
    assert Pretrained(name, depth=0.75).quantise(4) == suits


def test_saved_models_work_without_torchs_8_bit_operators(tiny_bert, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.ops, "quantized", None, raising=False)  # the deprecated ones
        (run,) = sweep(tmp_path, *TINY, "recipe=accurate", f"embedding.model={tiny_bert}", "max_updates=60")
        expected = Parser.load(run, quantised=True).parse(WORDS)
    monkeypatch.setattr(torch.ops, "onednn", None, raising=False)
    rounded.quantising_gains.cache_clear()
    try:
        assert not rounded.quantising_gains() and Parser.load(run, quantised=True).parse(WORDS) == expected
    finally:
        rounded.quantising_gains.cache_clear()
