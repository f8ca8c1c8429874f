import itertools
import random
import tracemalloc
import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from support import FAULTS, sentences

from treeshift.parser.errors import DataError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.formats.valid import surface
from treeshift.parser.inference.inputs import Reader
from treeshift.parser.network.predictors.lemma_scripts import KEEP, script_of
from treeshift.parser.reading import read
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.words import INVISIBLE, normalise, plain
from treeshift.parser.tokeniser import learning, multiwords, segmenting, spacing
from treeshift.parser.tokeniser.learning import learn
from treeshift.parser.tokeniser.tokeniser import MOST_TOKENS, Tokeniser
from treeshift.parser.tokeniser.units import _PATTERNS, _SPANS, units_of
from treeshift.parser.tokeniser.weights import TokeniserWeights


@pytest.fixture(scope="module")
def learned(full):
    return TokeniserWeights.from_bytes(
        learn([read(full / name / "train.conllu") for name in ("prose", "chat")]).to_bytes()
    )


@pytest.fixture(scope="module")
def tokeniser(learned):
    return Tokeniser(learned, 0)


def streamed(tokeniser, blocks, form="raw", **options):
    reader = Reader(tokeniser=tokeniser, **options)
    return reader.sentences(reader.text(blocks, "t", form))


def split(tokeniser, text, form="raw"):
    return list(streamed(tokeniser, [text] if isinstance(text, str) else text, form, offsets=True))


def tokens(found):
    return [form for sentence in found for form, _, _ in surface(sentence)]


def treebank(texts):
    """From sentences in which | parts tokens that touch, and _ is a space within one."""
    lines = []
    for text in texts:
        forms = text.replace("|", " ").split()
        lines += [f"# text = {text.replace('|', '').replace('_', ' ')}"]
        lines += [f"{n}\t{form.replace('_', ' ')}" + "\t_" * 8 for n, form in enumerate(forms, 1)] + [""]
    return list(stream_conllu(enumerate(lines, 1), "made up", [], trees=False))


def test_running_text_comes_back_as_its_treebank_has_it(tokeniser, full):
    gold = read(full / "prose" / "test.conllu")
    found = split(tokeniser, "\n".join(sentence.comment("text") for sentence in gold))
    assert [surface(s) for s in found] == [surface(s) for s in gold]
    assert [(s.forms, s.comment("text")) for s in found] == [(s.forms, s.comment("text")) for s in gold]
    assert "abba" in tokens(found)


@pytest.mark.parametrize(
    "whole",
    [
        *("https://example.org/a_(b)?c=d&e=f#g", "www.example.org/x", "some.one@example.org", "@some_one", "#perché2"),
        *(":-)", ";)))", "<3", "^_^", "👩🏽‍💻", "🇮🇹", "1️⃣", "10\u00a0000"),
    ],
)
def test_protected_spans_survive_whole(tokeniser, whole):
    for text in (f"bon {whole} tabas", f"{whole}.", f"ta ( {whole}. Un"):
        assert whole in tokens(split(tokeniser, text, "lines"))


TEXTS = st.lists(
    st.one_of(
        st.sampled_from([" ", "\n", "\r\n", "\n\n", "\t", "Abba", "bon", ". ", "#", "_", "\u0301", "\u2028", ":)"]),
        st.sampled_from(["\u200b", "政", "’", "&amp;"]),
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3),
    ),
    max_size=40,
).map("".join)


@given(TEXTS, st.sampled_from(["raw", "lines"]), st.integers(1, 9))
def test_no_character_is_lost_or_changed_however_the_text_arrives(tokeniser, text, form, size):
    found, rest = split(tokeniser, text, form), list(text)
    for row in (line.split("\t") for s in found for line in s.text.split("\n") if line[0] != "#"):
        if "TokenRange=" in row[9]:
            start, stop = map(int, row[9].partition("TokenRange=")[2].split(":"))
            assert "".join("".join(rest[start:stop]).split()) == "".join(row[1].split())
            rest[start:stop] = " " * (stop - start)
    recorded = "".join(sentence.text for sentence in found)
    lone = "".join("".join(rest).replace("\ufeff", "").split())
    assert set(lone) <= set(INVISIBLE) and (
        recorded.count("\\u200B") == lone.count("\u200b") or "\n" in text or not found
    )
    assert split(tokeniser, [text[at : at + size] for at in range(0, len(text), size)], form) == found


def test_decomposed_text_is_divided_like_composed_text(tokeniser):
    text = "Perché bon, è tàbas. Così!"
    decomposed = tokens(split(tokeniser, unicodedata.normalize("NFD", text)))
    assert decomposed == [unicodedata.normalize("NFD", form) for form in tokens(split(tokeniser, text))]


def test_one_endless_line_streams_in_level_memory(tokeniser, full, monkeypatch):
    monkeypatch.setattr("treeshift.parser.formats.passages._LONGEST_PARAGRAPH", 25_000)
    monkeypatch.setattr("treeshift.parser.inference.inputs.BATCH_SIZE", 1)
    gold = read(full / "prose" / "test.conllu")
    block, peaks = "".join(sentence.comment("text") + " " for sentence in gold), []
    for copies in (8, 40):
        tracemalloc.start()
        found = streamed(tokeniser, itertools.repeat(block, copies))
        assert all(a.forms == b.forms for a, b in zip(found, gold * copies, strict=True))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    "text", ["bon " * 9000, "a" * 50_000, " " * 50_000 + "bon", "#" * 30_000, "www." * 9000], ids=len
)
def test_text_without_ends_is_cut_and_kept(tokeniser, text):
    found = split(tokeniser, text)
    assert max(map(len, found)) <= MOST_TOKENS and "".join(tokens(found)) == text.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ok\n" + "a " * 2001, "line 2: .* 2,000 words.*--format raw"),
        ("a" * 200_000, "line 1: .* 100,000 characters"),
        ("ok\n\ncaf\udce9", "line 3: byte 0xe9"),
    ],
    ids=["words", "characters", "encoding"],
)
def test_bad_lines_are_refused_with_their_place(tokeniser, text, message):
    with pytest.raises(DataError, match=message):
        split(tokeniser, text, "lines")


def hanzi(split):
    def written(form):
        return "。" if form == "." else "".join(chr(0x4E00 + ord(c)) for c in form)

    return [list(map(written, sentence.forms)) for sentence in sentences("prose", split)]


@pytest.fixture(scope="module")
def unspaced():
    return Tokeniser(learn([treebank(map("|".join, hanzi("train")))]), 0)


def test_it_needs_no_spaces_between_words(unspaced):
    test = hanzi("test")
    found = split(unspaced, "".join(map("".join, test)))
    assert sum(list(a.forms) == b for a, b in zip(found, test, strict=True)) >= 85


def test_each_domain_keeps_its_own_conventions():
    words = ["red", "tall", "old", "wet", "new", "big"]
    pairs = list(itertools.permutations(words, 2))[1:]
    learned = learn([treebank(pattern.format(*pair) for pair in pairs) for pattern in ("a {}-{}|.", "a {}|-|{}|.")])
    found = [tokens(split(Tokeniser(learned, domain), "a red-tall.")) for domain in (0, 1)]
    assert found == [["a", "red-tall", "."], ["a", "red", "-", "tall", "."]]


def test_tokens_may_hold_spaces_where_the_treebanks_do():
    learned = learn([treebank(f"{word} sinh_viên {word}|." for word in ["một", "hai", "ba", "các"] * 5)])
    assert tokens(split(Tokeniser(learned, 0), "hai sinh viên ba.")) == ["hai", "sinh viên", "ba", "."]


def test_without_spacing_it_is_guessed():
    bare = sentences("prose", "train")
    assert not spacing.has_spacing(bare)
    assert tokens(split(Tokeniser(learn([bare]), 0), "ta ban tabas. un bon tabas.")).count(".") == 2
    (quoted,) = treebank(["he did n't say \" no ( yet ) \" , l' ami"])
    typed = spacing.guessed(spacing.typed(quoted))
    assert "".join(token.form + " " * token.space for token in typed) == "he didn't say \"no (yet)\", l'ami "


@pytest.mark.parametrize(
    ("seen", "words", "form", "expected"),
    [
        ("della", "di la", "Della", "Di la"),
        ("della", "di la", "DELLA", "DI LA"),
        ("portarlo", "portar lo", "MangiarLo", "Mangiar Lo"),
        ("doesn't", "does n't", "Couldn’t", "Could n’t"),
        ("whbyt", "w hbyt", "wsfr", "w sfr"),
    ],
)
def test_a_multiword_rule_carries_over_in_the_tokens_own_case(seen, words, form, expected):
    assert multiwords.applied(multiwords.rule_of(seen, words.split()), form) == expected.split()


def test_real_tweets(ud):
    folder = ud / "ud-treebanks-v2.7" / "UD_Italian-TWITTIRO"
    train, dev = (read(folder / f"it_twittiro-ud-{split}.conllu") for split in ("train", "dev"))
    found = split(Tokeniser(learn([train]), 0), "\n".join(s.comment("text") for s in dev), "lines")
    assert sum(a.forms == b.forms for a, b in zip(found, dev, strict=True)) > 0.75 * len(dev)


def test_overlong_words_and_runs_of_marks_never_reach_a_quadratic_step(monkeypatch):
    """Matching two words and sorting marks take the square of their length. The benchmark `costs` times the whole."""
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    monkeypatch.setattr("treeshift.parser.network.predictors.lemma_scripts.SequenceMatcher", None)
    monkeypatch.setattr("treeshift.parser.tokeniser.multiwords.SequenceMatcher", None)
    long, marks = "ab" * 15_000, "a" + "\u0301\u0323" * 45_000
    assert script_of(long, long[1:]) == KEEP and len(normalise(marks)) == len(marks) - 1 and max(lengths) <= 31
    rows = [f"1-2\t{long}" + "\t_" * 8, *(f"{n}\t{long[:15_000]}" + "\t_" * 8 for n in (1, 2))]
    sentence = Sentence("\n".join(rows), (long[:15_000],) * 2, ("_",) * 2, ("_",) * 2)
    assert not learning.learn([[sentence]]).rules
    assert units_of(["🇮🇹" * 5 + "🇮"]).solid.sum() == 6


def analysis(found):
    return [list(map(plain, sentence.forms)) for sentence in found]


@given(st.randoms(use_true_random=False))
def test_quotes_invisible_characters_and_wrapping_do_not_change_the_analysis(tokeniser, unspaced, draw):
    spaced = " ".join(s.comment("text") for s in draw.sample(sentences("prose", "test"), 3)).replace(" ta ", " 'ta\" ")
    chinese = "".join(map("".join, draw.sample(hanzi("test"), 3)))
    others = {"'": "’‘", '"': "“”", " ": " \n"}
    for own, text, between in ((tokeniser, spaced, ""), (unspaced, chinese, "\n")):
        typed = "".join(draw.choice(others.get(c, c)) + draw.choice(["", "", *INVISIBLE[:2], between]) for c in text)
        assert analysis(split(own, typed)) == analysis(split(own, text))


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("false-emoticon", ["3.5", "3,000"]), ("entities", ["&amp;", "&#39;"]), ("unspaced-mention", ["#城市马拉松#"])],
)
def test_what_is_never_divided_ends_where_it_should(name, wanted):
    units = units_of([(FAULTS / f"{name}.txt").read_text()])
    found = [units.text[start:stop] for start, stop in zip(units.starts, units.stops)]
    assert [each for each in found if len(each) > 1] == [each for each in found if each in wanted]
    assert all(each in units.text for each in wanted) and "<3" not in found


def test_a_full_stop_that_training_never_showed_ends_a_sentence(unspaced):
    first, second = map("".join, hanzi("test")[:2])
    found = split(unspaced, first.replace("。", "！") + second)
    assert len(found) == 2 and found[0].forms[-1] == "！"


@pytest.mark.parametrize("stop", ["|.", " ."])
def test_either_spacing_is_read_whichever_the_treebank_has(stop):
    words = ["một", "hai", "ba", "các", "những"]
    texts = [f"{a.title()} sinh_viên {b}{stop}" for a, b in itertools.product(words, words)]
    own = Tokeniser(learn([treebank(texts * 3)]), 0)
    for text in ("Hai sinh viên ba. Các sinh viên một.", "Hai sinh viên ba . Các sinh viên một ."):
        assert [s.forms for s in split(own, text)] == [
            ("Hai", "sinh viên", "ba", "."),
            ("Các", "sinh viên", "một", "."),
        ]


def with_ranges(sentences_of_tokens):
    """From sentences of tokens, each of which is a list of its words."""
    return [
        Sentence.from_tokens(
            list(map("".join, own)), {n: words for n, words in enumerate(own) if words[1:]}, ["_"] * len(own), [], 0
        )
        for own in sentences_of_tokens
    ]


def test_words_that_are_strung_together_are_divided_in_new_combinations():
    draw, particles = random.Random(0), ["wa", "ke", "lo", "mi", "shu"]
    nouns = sorted({form for s in sentences("prose", "train") for form in s.forms if form.endswith("n") and form[3:]})

    def strings(count, length):
        return [
            [[*draw.sample(particles, draw.choice(length)), draw.choice(nouns)] for _ in range(5)] for _ in range(count)
        ]

    own = Tokeniser(learn([with_ranges(strings(200, [0, 1, 2]))]), 0)
    test = with_ranges(strings(20, [3]))
    found = split(own, "\n".join(" ".join(tokens([sentence])) for sentence in test), "lines")
    assert sum(a.forms == b.forms for a, b in zip(found, test, strict=True)) >= 18
    assert own.divide(["wakelo" + nouns[0], nouns[1]]) == {0: ["wa", "ke", "lo", nouns[0]]}


def test_tokenised_input_is_divided_as_in_training_unless_it_has_tags(tokeniser):
    def read_as(text, form):
        return next(streamed(tokeniser, [text], form)).forms

    divided = tuple(split(tokeniser, "bon abba tabas", "lines")[0].forms)
    assert len(divided) == 4 and read_as("bon abba tabas", "text") == read_as("bon\nabba\ntabas", "vertical") == divided
    assert read_as("abba\tADP", "vertical") == ("abba",)


def test_trees_that_have_lost_their_range_lines_do_not_unteach_a_division(learned):
    words = split(Tokeniser(learned, 0), "abba", "lines")[0].forms
    stripped = treebank([f"Bon tabas {' '.join(words)} ban abba ken|."] * 100)
    assert len(words) == 2 and Tokeniser(learn([stripped], learned), 0).divide(["ban", "abba", "ken"]) == {
        1: list(words)
    }


@given(st.integers(1, 9), st.randoms(use_true_random=False))
def test_the_best_division_is_the_best_of_all(size, draw):
    rng = np.random.default_rng(draw.randrange(1000))
    of_ends, of_tokens = rng.normal(size=size), rng.normal(size=(size, 3))

    def score(ends):
        stops = np.flatnonzero(ends)
        return (of_ends[stops] + of_tokens[stops, np.diff(stops, prepend=-1).clip(max=3) - 1]).sum()

    found = np.zeros(size, bool)
    segmenting._divide(of_ends, of_tokens, found)
    assert score(found) == max(score([*ends, True]) for ends in itertools.product([False, True], repeat=size - 1))


def test_the_treebanks_decide_what_people_type(ud):
    def read_by(treebank, name):
        (train,) = ud.glob(f"*/UD_{treebank}/*-train.conllu")
        return split(Tokeniser(learn([read(train)]), 0), (FAULTS / f"{name}.txt").read_text())

    assert "12 500" in tokens(read_by("French-Sequoia", "spaced-number"))
    assert [s.forms for s in read_by("English-EWT", "abbreviation")][1] == ("No", ".")


@given(
    st.lists(st.sampled_from([*"ab T,_o.@#:)1\u0301ℹé\n", "www.", "http://", "ta ", "&amp;"]), max_size=30).map("".join)
)
def test_passing_over_plain_words_misses_no_span(text):
    every_place = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
    assert [found.span() for found in _SPANS.finditer(text)] == [m.span() for m in every_place.finditer(text)]


def test_the_features_of_a_multiword_token_are_those_that_saved_models_rest_on():
    rule = multiwords.rule_of("Dammelo", ["Da", "me", "lo"])
    features = multiwords.form_features("Dammelo", rule) + multiwords.Context("Dammelo", rule).features("e", "Ora")
    features += multiwords.familiarity_features("Dammelo", rule, {multiwords.word_key("da")}.__contains__)
    assert (len(features), sum(features)) == (29, 14_600_178)
