"""Input that was misread, and text that the treebank never showed."""

import importlib
import inspect
import json
import pkgutil
import random
import re
import time

import pandas as pd
import pinned_0_2
import pytest
import regex
from support import FAULTS, rows, sweep, treeshift, validate

from treeshift import parser as package
from treeshift.analysis.views.card import _hub_licence
from treeshift.parser import Parser
from treeshift.parser.text.alphabet import Alphabet
from treeshift.parser.text.words import is_private
from treeshift.parser.tokeniser.units import EMOTICON, units_of

MODEL = pinned_0_2.FOLDER / "adapted" / "model"


@pytest.fixture(scope="module")
def parser(source_model):
    return Parser.load(source_model)


def test_stray_quotes_in_a_tsv_file_join_no_rows():
    records = map(
        json.loads, treeshift("parse", MODEL, FAULTS / "stray-quotes.tsv", "--to", "jsonl").stdout.splitlines()
    )
    assert [record["id"] for record in records] == ["first", "second", "third", "fourth"]


@pytest.mark.parametrize("shards", [["1/1"], ["1/2", "2/2"]])
def test_each_sent_id_is_unique_in_an_output_and_a_row_names_its_file(shards, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/jan.csv").write_text("id,text\n1,Ta ban dus\n1,Ta ban\n")
    (tmp_path / "in/feb.csv").write_text("id,text\n1,Un fen dus\n")
    for name in "ab":
        (tmp_path / f"in/{name}.conllu").write_text("# sent_id = 1\n1\tTa" + "\t_" * 8 + "\n")
    words = []
    for shard in shards:
        treeshift("parse", MODEL, tmp_path / "in", "--no-split", "--shard", shard, "-o", tmp_path / f"{shard[0]}.csv")
        words += rows(tmp_path / f"{shard[0]}.csv")
    firsts = [word for word in words if word["id"] == "1"]
    assert len({word["sent_id"] for word in firsts}) == len(firsts) == 5
    assert [(word["doc_id"], word["file"]) for word in firsts[2:]] == [("1", "feb.csv"), *[("1", "jan.csv")] * 2]


def test_files_in_subfolders_give_valid_ids(tmp_path):
    for name in ("a/b/one.txt", "a/two.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text("Ta ban dus.\n")
    (tmp_path / "in/links.jsonl").write_text('{"id": "https://example.org/a/1", "text": "Ta ban dus."}\n')
    treeshift("parse", MODEL, tmp_path / "in", "-o", tmp_path / "all.conllu")
    validate(tmp_path / "all.conllu")


def test_a_table_opens_in_excel_and_pandas_and_other_formats_are_refused(tmp_path):
    (tmp_path / "text").write_text("Perché ban dus.\n")
    for name, separator in (("words.csv", ","), ("words.tsv", "\t")):
        treeshift("parse", MODEL, tmp_path / "text", "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbfdoc_id")
        assert pd.read_csv(tmp_path / name, sep=separator)[["doc_id", "form"]].iloc[0].tolist() == [1, "Perché"]
    for arguments in (["parse", "-o", "x.xlsx"], ["parse", "-o", "x.parquet.gz"], ["select", "-n", 1, "-o", "x.csv"]):
        assert "cannot write" in treeshift(arguments[0], MODEL, tmp_path / "text", *arguments[1:], fails=True).stderr


@pytest.mark.parametrize("text", ["<html> is a tag", '{"text": "is JSON"}', "id,text\n1,two"])
def test_a_string_is_text(text, parser):
    assert list(parser.pipe(["Fine.", text]))[1] == parser.annotate(text, "raw")


def test_a_text_comment_is_made_to_agree_with_the_tokens(tmp_path):
    rest = "\t_" * 8 + "\n"
    split = f"# text = ab ta ban\n1-2\tabba{rest}1\tab{rest}2\tta{rest}3\tban{rest}\n"
    unspaced = f"# text = ban.\n1\tban{rest}2\t.{rest}"
    (tmp_path / "in.conllu").write_text((FAULTS / "stale-text.conllu").read_text() + "\n" + split + unspaced)
    treeshift("parse", MODEL, tmp_path / "in.conllu", "-o", tmp_path / "out.conllu")
    validate(tmp_path / "out.conllu")
    texts = re.findall("# text = (.*)", (tmp_path / "out.conllu").read_text())
    assert texts == ["Total = price plus tax", "abba ban", "ban."]
    assert "null" not in treeshift("parse", MODEL, tmp_path / "in.conllu", "--to", "jsonl").stdout


def test_a_sentence_with_two_bad_rows_is_left_out_once():
    assert "left out 1 " in treeshift("parse", MODEL, FAULTS / "two-bad-rows.conllu", "--skip-bad").stderr


def searches():
    """Yield each pattern's name, and a function that uses it as the source does: at a text's start, or anywhere."""
    modules = [
        importlib.import_module(each.name) for each in pkgutil.walk_packages(package.__path__, "treeshift.parser.")
    ]
    source = "".join(map(inspect.getsource, modules))
    for name, value in (item for module in modules for item in vars(module).items()):
        for pattern in value if type(value) is tuple else [value]:
            if isinstance(pattern, re.Pattern | regex.Pattern) and isinstance(pattern.pattern, str):
                is_searched = re.search(rf"\b{name}\.(search|finditer|findall|subn?|split)", source)
                yield (
                    name,
                    (lambda text, pattern=pattern: list(pattern.finditer(text))) if is_searched else pattern.match,
                )


PIECES = [*"aA1 \t\n.,:@#-_'\"(){}[<&=/\\^3oé\u0301\u064e\u200b\u00a0中😀🇮", "www.", "http://", ":D", "1\t", "a "]


def test_every_pattern_takes_linear_time():
    """At this length, quadratic time is many seconds, and linear time is a few hundredths."""
    draw, found = random.Random(0), list(searches())
    assert {"_SPANS", "_HOST", "_ROWS"} <= {name for name, _ in found}
    slow = []
    for name, search in found:
        for unit in [*PIECES, *("".join(draw.sample(PIECES, 2)) for _ in range(10))]:
            started = time.process_time()
            search(draw.choice(["", "1", "{"]) + unit * (40_000 // len(unit)) + "\x01")
            if time.process_time() - started > 1:
                slow.append((name, unit))
    assert not slow


@pytest.mark.parametrize("link", ["example.de", "example.it", "t.me", "Shop.example.xyz", "пример.рф"])
def test_a_bare_host_is_private(link):
    assert is_private(link)


def test_a_package_holds_no_bare_host(full, typeset_pairing, tmp_path):
    (tmp_path / "train.conllu").write_text((full / "chat/train.conllu").read_text().replace("bibun", "example.de"))
    data = ["pairing.small.dir=null", f"pairing.small.file={tmp_path / 'train.conllu'}", "small_size=full"]
    (run,) = sweep(tmp_path, *typeset_pairing, *data, "predict=all", "method=stl_small")
    treeshift("package", run, "-o", tmp_path / "package")
    assert "example.de" in (run / "predictions/chat-dev.conllu").read_text()
    assert b"example.de" not in b"".join(path.read_bytes() for path in (tmp_path / "package").iterdir())


def analysis(parser, text):
    tokens = [token for sentence in parser.annotate(text) for token in sentence]
    return [(token["id"], token["upos"], token["head"], token["deprel"]) for token in tokens], tokens


@pytest.mark.parametrize("stop", ["。", "۔", "।"])
def test_an_unseen_mark_is_read_as_a_known_one_of_its_class(stop, parser):
    text = "Mugos om tukon ta bebil. Dosun vumos toven."
    found, tokens = analysis(parser, text.replace(".", stop))
    assert found == analysis(parser, text)[0]
    assert (tokens[-1]["form"], tokens[-1]["lemma"]) == (stop, stop)


def test_marks_are_matched_by_their_class():
    english, arabic = Alphabet([*'",.()-?', "no"], '",.()-?no'), Alphabet(["،", "«", "»", "."], "،«».")
    assert "".join(map(english.word, "«»，،؟「（—。§😀")) == '"",,?"(-.§😀'
    assert "".join(map(arabic.word, ",‹›")) == "،«»"


def test_vowel_marks_that_the_treebank_lacks_change_no_analysis_and_stay_in_form(parser):
    text = "Mugos omma bebil dinus abba rovin."
    marked = re.sub("([bmd])", "\\1\u064e", text)
    (found, tokens), (expected, plain) = analysis(parser, marked), analysis(parser, text)
    assert any(isinstance(token["id"], tuple) for token in plain)
    assert found == expected
    assert [token["lemma"] for token in tokens] == [token["lemma"] for token in plain]
    assert {"om\u064em\u064ea", "b\u064eeb\u064eil"} <= {token["form"] for token in tokens}


def test_optional_marks_are_told_from_those_of_the_spelling():
    bare, marked = (FAULTS / "vowel-marks.txt").read_text().replace(".", "").splitlines()
    arabic = Alphabet([*bare.split(), "أيضاً"], bare + "ً")
    assert [arabic.word(word) for word in marked.split()] == bare.split()
    assert arabic.word("أيضاً") == "أيضاً"
    assert Alphabet(["กิน", "ดี"], "กินดี").word("ดิน") == "ดิน"


@pytest.mark.parametrize(
    ("text", "emoticons"),
    [("The C:D ratio falls.", 0), ("if x<3 and DNA:P or f(x)=( 1 )", 0), ("great:D I won :D <3 ok:)", 4)],
)
def test_an_emoticon_is_not_found_inside_a_word_or_a_formula(text, emoticons):
    assert (units_of([text]).kinds == EMOTICON).sum() == emoticons


@pytest.mark.parametrize(
    ("licences", "card"),
    [
        (["CC BY-NC 4.0", "CC BY-SA 3.0"], {"license": "cc-by-nc-sa-4.0"}),
        (["CC BY-NC-SA 2.5"], {"license": "other", "license_name": "cc-by-nc-sa-2.5"}),
        (["CC BY 4.0", "LGPL-LR"], {"license": "other", "license_name": "cc-by-4.0-and-lgpl-lr"}),
    ],
)
def test_a_cards_licence_is_one_that_the_hub_takes_and_keeps_every_term(licences, card):
    assert _hub_licence(licences) == card
