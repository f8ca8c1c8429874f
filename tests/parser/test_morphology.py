"""Lemmas and features in languages with rich morphology, and in text as people type it."""

import numpy as np
import pytest
import torch
from support import FAULTS

from treeshift.parser import Parser
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.spelling import Spelling
from treeshift.parser.network.predictors.feats import Feats
from treeshift.parser.network.predictors.known_lemmas import KnownLemmas
from treeshift.parser.network.predictors.lemma_scripts import ScriptLexicon, applied, lemma_inventory, script_of
from treeshift.parser.network.predictors.morphemes import Morphemes
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.sentence import Sentence


@pytest.mark.parametrize(
    ("form", "lemma"), [("İnekler", "inek"), ("Işıklar", "ışık"), ("İzmirler", "İzmir"), ("Iraklar", "Irak")]
)
def test_a_treebank_with_the_dotless_i_gets_turkic_casing(form, lemma):
    lexicon = ScriptLexicon(lemma_inventory([("kızlar", "kız"), ("evler", "ev")]))
    like = ("Evler", "Ev") if form.endswith("ler") else ("Kızlar", "Kız")
    script = script_of(like[0], like[1] if lemma[0].isupper() else like[1].lower(), lexicon.turkic)
    assert applied(script, form) == lemma and not ScriptLexicon(lemma_inventory([("Items", "item")])).turkic


def test_a_new_form_prefers_a_lemma_that_training_had():
    inventory = lemma_inventory(
        [("walks", "walk"), ("talks", "talk"), ("boxes", "box"), ("taxes", "tax"), ("rose", "rose")]
    )
    lexicon, forms = ScriptLexicon(inventory), ["roses", "foxes"]
    scores = np.array([[{"es": 1.0, "s": 0.5}.get(name.split("\t")[-2:][0], -9) for name in inventory["names"]]] * 2)
    lemmas = lexicon.best_lemmas(forms, scores)
    assert lemmas == ["ros", "fox"]
    lexicon.prefer_known(forms, scores, lemmas)
    assert lemmas == ["rose", "fox"]


@pytest.mark.parametrize(
    ("form", "guess", "lemma"),
    [
        ("gidiyorduk", "gidi", "git"),  # it shares more with gidiyor than the guess keeps
        ("gidiyorduk", "gidiyordu", "gidiyordu"),
        ("kitapsız", "kita", "kitap"),
        ("kitle", "kitle", "kitle"),
        ("zeytin", "zeyt", "zeyt"),
    ],
)
def test_a_new_form_takes_the_lemma_of_its_close_relatives(form, guess, lemma):
    known = KnownLemmas([("gidiyor", "git"), ("kitaplar", "kitap"), ("ev", "ev")])
    assert known.mended(form, guess) == lemma


KOREAN = {
    "학교에": "학교+에",
    "학교를": "학교+를",
    "생활을": "생활+을",
    "생활에": "생활+에",
    "학교생활": "학교+생활",
    "들렸다": "들리+었+다",
    "먹었는데": "먹+었+는데",
    "3년": "3+년",
    "사과를": "사과+를",
}


@pytest.mark.parametrize(
    ("form", "guess", "lemma"),
    [
        ("학교생활을", "학교생활+을", "학교+생활+을"),
        ("들렸는데", "들렸+는데", "들리+었+는데"),  # a contraction that another word had
        ("1930년", "19+30년", "1930+년"),
        ("학교", "+학교", "학교"),
        ("C++", "C++", "C++"),
        ("학교" * 20, "학교" * 20, "학교" * 20),
    ],
)
def test_a_new_form_is_divided_where_lemmas_join_morphemes(form, guess, lemma):
    assert Morphemes(KOREAN.items()).lemma(form, guess) == lemma


def test_accents_are_ignored_only_where_inflection_moves_them():
    assert KnownLemmas([("εδάφους", "έδαφος")]).mended("εδάφη", "εδάφος") == "έδαφος"
    assert KnownLemmas([("dàqal", "dàq")]).mended("daq", "daq") == "daq"


def test_the_network_can_choose_between_two_irregular_lemmas_of_one_form():
    lexicon = ScriptLexicon(lemma_inventory([("του", "ο")] * 5 + [("του", "μου")] * 2))
    each_class = np.eye(lexicon.classes)
    assert set(lexicon.best_lemmas(["του"] * lexicon.classes, each_class)) == {"ο", "μου"}


def test_a_link_is_its_own_lemma_and_typing_changes_no_column(source_model):
    parser = Parser.load(source_model)
    (tokens,) = parser.annotate((FAULTS / "link-lemma.txt").read_text(), "lines")
    links = [token for token in tokens if "://" in token["form"]]
    assert len(links) == 2 and all(token["lemma"] == token["form"] for token in links)
    straight, curly = (parser.annotate(text, "lines")[0] for text in ("Ta ' ban tabas.", "Ta\u200b ’ b\u00adan tabas."))
    for column in ("lemma", "upos", "feats", "head", "deprel"):
        assert [token[column] for token in straight] == [token[column] for token in curly]


def test_a_new_mention_is_read_as_the_treebanks_usual_one():
    def sentence(*forms):
        return Sentence("", forms, ("X",) * len(forms), ("_",) * len(forms))

    training = [sentence("@user", "ciao", "@ada"), sentence("@user", "@ada", "@User"), sentence(*["@u123456"] * 9)]
    vocabulary = Vocabulary.build({"only": training}, tag_column=None)
    forms = ["@user", "@Ciao_2", "@ada", "@", "a@b.org"]
    assert list(map(vocabulary.familiar, forms)) == ["@user", "@user", "@ada", "@", "a@b.org"]
    example = vocabulary.encode(sentence(*forms))
    assert example.words[1] == example.words[2] != example.words[3] and list(example.forms) == forms
    spelled = Spelling(vocabulary, Architecture(char_dim=8, affix_dim=8)).vectors(forms)
    assert torch.allclose(spelled[0], spelled[1]) and not torch.allclose(spelled[0], spelled[2])
    assert Vocabulary.build({"only": [sentence("ciao", "ciao")]}, tag_column=None).familiar("@ada") == "@ada"


def test_a_mention_is_its_own_lemma(source_model):
    (tokens,) = Parser.load(source_model).annotate("@Tabas ta ban @Big_Tabas.", "lines")
    assert [token["lemma"] for token in tokens if token["form"][0] == "@"] == ["@Tabas", "@Big_Tabas"]


def test_features_combine_into_a_bundle_that_training_never_had():
    def sentence(*bundles):
        rows = [f"{n}\tw\t_\tNOUN\t_\t{bundle}\t_\t_\t_\t_" for n, bundle in enumerate(bundles, 1)]
        return Sentence("\n".join(rows), ("w",) * len(rows), ("NOUN",) * len(rows), ("_",) * len(rows))

    cases, numbers = ("Acc", "Dat", "Nom"), ("Dual", "Plur", "Sing")
    bundles = [f"Case={case}|Number={number}" for case in cases for number in numbers]
    known, whole = sentence(*bundles[1:]), sentence(*bundles)
    vocabulary = Vocabulary.build({"only": [known]}, tag_column=None)
    vocabulary.outputs["feats"] = [Feats.inventory([known], vocabulary)]
    predictor = Feats(6, Architecture(tagger_dim=6), vocabulary).requires_grad_(False)
    words = torch.cat([torch.eye(3).repeat_interleave(3, 0), torch.eye(3).repeat(3, 1)], 1)  # its case, and its number
    hidden, of_bundles, of_features = predictor.layers_of(0)
    for layer in (hidden, of_bundles, of_features):
        layer.bias.zero_()
    hidden.weight.copy_(torch.eye(6))
    of_bundles.weight.copy_(5 * words[1:])
    of_features.weight.copy_(5 * torch.eye(8)[:, [1, 2, 3, 5, 6, 7]])  # rows 0 and 4 are `Case=` and `Number=`
    with_root = torch.cat([words[:1], words])
    (found,) = predictor.decode(with_root, Batch([vocabulary.encode(whole)], torch.device("cpu")))
    assert found["feats"] == bundles
