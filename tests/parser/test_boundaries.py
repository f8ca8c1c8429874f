"""A transformer's boundary scores in the tokeniser."""

import random

import numpy as np
import pytest
import torch
from support import sentences, sweep

from treeshift.parser import Parser
from treeshift.parser.network.boundaries import Boundaries, Reading, TransformerScorer
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser.learning import as_typed, learn
from treeshift.parser.tokeniser.tokeniser import Tokeniser
from treeshift.parser.training import boundaries
from treeshift.parser.training.gold_text import GoldText


def reader_that_marks(marked):
    """Return a made-up encoder whose vectors say only whether an atom is among `marked`."""

    def read(features, atoms):
        units = features.units
        texts = [units.text[a:b] for a, b in zip(units.starts[atoms.starts], units.stops[atoms.stops - 1])]
        pieces = torch.tensor([[text in marked, text not in marked] * 8 for text in texts], dtype=torch.float16)
        places = torch.arange(len(texts))
        return [Reading(pieces, torch.stack([places, places], 1), 0 * places, torch.zeros(len(texts), 4))]

    return read


def test_a_long_text_gets_one_vector_a_piece_whatever_is_read_beside_it(tiny_bert):
    encoder, text = Pretrained(tiny_bert), "some words, and more " * 9
    (stops, alone), ((_, beside), _) = encoder.piece_vectors([text], 2)[0], encoder.piece_vectors([text, "other"], 2)
    assert len(stops) == len(alone) == len(text.replace(" ", "")) and stops[-1] == len(text.strip())
    assert torch.allclose(alone, beside, atol=0.01) and alone.abs().sum(1).min() > 0


def test_it_is_trusted_where_the_encoder_knows_what_the_letters_do_not_show(monkeypatch):
    """Syllables join at random, and a made-up encoder tells which do."""
    monkeypatch.setattr(boundaries, "_LEAST_UPDATES", 30)
    monkeypatch.setattr(boundaries, "_EPOCHS", 1)
    draw, joins = random.Random(0), set()

    def syllable():
        return "".join(draw.choices("bdfgklmnprstv", k=7))

    def word():
        first, second = syllable(), syllable()
        if draw.random() < 0.4:
            joins.add(first)
            return f"{first} {second}"
        return first

    treebank = [Sentence.from_words([*(word() for _ in range(5)), "."]) for _ in range(150)]
    network = Boundaries.from_bytes(boundaries.learn_boundaries([treebank], reader_that_marks(joins)).to_bytes())
    on_tokens, on_sentences = network.trust_in(0)
    assert on_tokens >= 8 and on_sentences > 0  # its sentence scores then cost nothing


def test_scores_that_harm_a_domain_are_not_used_there():
    prose = sentences("prose")
    test, trust = GoldText(Tokeniser(learn([prose]), 0), as_typed(prose)), np.array([64.0, 64.0, 0.0])
    right = test.answers() * 20.0 - 10
    assert boundaries._without_harm(trust, test, right).tolist() == [64, 64, 0]
    assert boundaries._without_harm(trust, test, right * [1, -1, 1]).tolist() == [64, 0, 0]


@pytest.mark.parametrize("clitic", ["ella", "la"], ids=["by rules", "by the segmenter"])
def test_it_divides_the_multiword_tokens_that_only_the_encoder_can_tell(monkeypatch, clitic):
    """Half of the tokens that end in "la" have it as a clitic, and a made-up encoder tells which."""
    monkeypatch.setattr(boundaries, "_LEAST_UPDATES", 40)
    monkeypatch.setattr(boundaries, "_EPOCHS", 1)
    draw = random.Random(0)
    tokens = ["".join(draw.choices("bdfgkmnprstv", k=7)) + "la" for _ in range(900)]
    divided = {token: [token[:-2], clitic] for token in draw.sample(tokens, 450)}

    def sentence(forms):
        words = {place: divided[form] for place, form in enumerate(forms) if form in divided}
        return Sentence.from_tokens([*forms, "."], words, ["_"] * (len(forms) + 1), [], 0)

    read = reader_that_marks(divided)
    treebank = [sentence(tokens[first : first + 5]) for first in range(0, 800, 5)]
    network = Boundaries.from_bytes(boundaries.learn_boundaries([treebank], read).to_bytes())
    tokeniser = Tokeniser(learn([treebank]), 0)

    def errors():
        ((found,),) = tokeniser.split([" ".join(tokens[800:])], sentences=False)
        return sum(found.words.get(place) != divided.get(form) for place, form in enumerate(found.forms))

    assert errors() > 25 and bool(len(tokeniser.learned.pieces.values)) == (clitic == "la")
    monkeypatch.setattr("treeshift.parser.network.boundaries.readings", lambda encoder, *text: read(*text))
    tokeniser.boundary_scorer = TransformerScorer(network, lambda: None)
    assert errors() < 5


def test_a_model_keeps_its_boundary_scorer_and_a_warm_start_inherits_it(
    tiny_bert, typeset_pairing, tmp_path, monkeypatch
):
    factors = iter([1, 2])  # so that the two domains differ
    for name, value in {
        "_LEAST_UPDATES": 2,
        "_EPOCHS": 0,
        "_GOOD_ENOUGH": [101] * 3,
        "_LEAST_GAIN": [-100] * 3,
        "_without_harm": lambda trust, *_: trust * next(factors),
    }.items():
        monkeypatch.setattr(boundaries, name, value)
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "cache"))
    settings = [*typeset_pairing, "predict=all", "recipe=accurate", f"embedding.model={tiny_bert}", "max_updates=2"]
    (run,) = sweep(tmp_path, *settings)
    (warm,) = sweep(tmp_path, *settings, f"init={run}", "method=stl_small")
    first, second = (Parser.load(model) for model in (run, warm))
    prose, chat = first.tokeniser.boundary_scorer.network.trust.tolist()
    assert second.tokeniser.boundary_scorer.network.trust.tolist() == [chat] != [prose]
    text = "Ta ban\u200b tabas. 政 ☃\n\n\u200b\n\nUn bon."
    forms = [token["form"] for tokens in first.annotate(text) for token in tokens]
    assert "".join(forms) == "Taban\u200btabas.政☃Unbon."
