"""Files and treebanks as people have them. Those in faults/ are made up."""

import json
import random
import re
import select
import signal
import subprocess
import time
import unicodedata
import zipfile

import conllu
import pytest
from support import BIN, FAULTS, QUICK, ROOT, result, sentences, spec, sweep, treeshift, validate

from treeshift.conf.schema import TreebankConfig
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.errors import DataError, TreeshiftError
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.reading import read, read_leniently
from treeshift.parser.sentence import conllu_texts

MODEL = next((ROOT / "tests" / "format1").glob("*-seed*"))  # it needs no tags
ALONE = ["pairing=custom", "method=stl_small"]


def parsed(name, *flags):
    return treeshift("parse", MODEL, FAULTS / name, *flags)


def text_of(chosen):
    return "".join(sentence.text + "\n\n" for sentence in chosen)


def with_fault(files, tmp_path, name, *splits):
    for split in splits:
        (tmp_path / split).write_text(files["chat", split].read_text() + (FAULTS / name).read_text())
    return [f"pairing.small.{split}={tmp_path / split}" for split in splits]


def test_several_roots_are_hung_from_the_first_on_request(custom, files, tmp_path):
    settings = [
        *custom,
        *with_fault(files, tmp_path, "several-roots.conllu", "train", "test"),
        *ALONE,
        "embedding=word",
    ]
    with pytest.raises(TreeshiftError, match="extra_roots=parataxis"):
        spec(*settings)
    last = spec(*settings, "extra_roots=parataxis").parts[0].test[-1]
    assert (last.heads[5], last.labels[5]) == (1, "parataxis")
    (run,) = sweep(tmp_path, *settings, *QUICK, "extra_roots=parataxis")
    found = treeshift(
        "evaluate", tmp_path / "test", run / "predictions/small-test.conllu", "--extra-roots", "parataxis", "--json"
    )
    assert json.loads(found.stdout)["las"] == pytest.approx(result(run)["scores"]["small"]["test"]["las"])


def test_a_partial_tree_names_its_key_and_trains_with_it(custom, files, tmp_path):
    settings = [*custom, *with_fault(files, tmp_path, "partial-tree.conllu", "train"), *ALONE]
    with pytest.raises(TreeshiftError, match="partial=true"):
        spec(*settings)
    (run,) = sweep(tmp_path, *settings, *QUICK, "partial=true")
    assert result(run)["data"]["small"]["sentences"] == 201


@pytest.mark.parametrize(("name", "tree"), [("extra-column.cupt", (6, 7)), ("other-order.conllup", (3, 4))])
def test_conllu_plus_changes_only_where_its_header_says(name, tree, tmp_path):
    def others(text):
        lines = (line for line in text.strip().split("\n") if "model-labelled" not in line)
        return [[f for n, f in enumerate(line.split("\t")) if n not in tree] for line in lines]

    (tmp_path / name).write_text(out := parsed(name).stdout)
    assert others(out) == others((FAULTS / name).read_text())
    assert read(tmp_path / name)[0].labels != read(FAULTS / name)[0].labels


def test_conll_2009_is_named_with_a_conversion_that_works(tmp_path):
    (cut,) = re.findall("CoNLL 2009. `(.*)`", parsed_or_message("conll2009.txt"))
    (tmp_path / "cut").write_bytes(subprocess.check_output([*cut.split(), FAULTS / "conll2009.txt"]))
    assert read(tmp_path / "cut")[0].tree == ((2, 0, 2), ("SBJ", "ROOT", "OBJ"))


def parsed_or_message(name):
    return treeshift("parse", MODEL, FAULTS / name, fails=True).stderr


def test_a_word_a_line():
    assert [len(tokens) for tokens in conllu.parse(parsed("word-a-line.txt", "--format", "vertical").stdout)] == [4, 4]
    tagged = conllu.parse(parsed("word-and-tag-a-line.tsv", "--format", "vertical").stdout)
    assert [(token["form"], token["upos"]) for token in tagged[1]] == [("Owls", "NOUN"), ("sleep", "VERB")]
    for name in ("word-a-line.txt", "word-and-tag-a-line.tsv"):
        assert "--format vertical" in treeshift("parse", MODEL, FAULTS / name, fails=True).stderr


def test_a_no_break_space_holds_a_word_together():
    (tokens,) = conllu.parse(parsed("no-break-space.txt").stdout)
    assert len(tokens) == 5 and tokens[2]["form"].split() == ["10", "000"]


def test_output_can_be_made_valid(tmp_path):
    texts = parsed("empty-node.conllu", "--valid"), parsed("word-and-tag-a-line.tsv", "--format", "vertical", "--valid")
    (tmp_path / "out.conllu").write_text("".join(each.stdout for each in texts))
    validate(tmp_path / "out.conllu")


@pytest.mark.parametrize(
    ("names", "sizes", "notice"),
    [
        ("x-train.fixed x-dev.fixed x-test.fixed", [100, 100, 100], ""),
        ("train-a train-b dev test", [200, 100, 100], ""),
        ("x-ud-train x-ud-test", [90, 10, 100], "has no dev file"),
        ("x-ud-test", [80, 10, 10], "has no train or dev file"),
        ("monday tuesday", [160, 20, 20], ""),
    ],
)
def test_a_folder_is_read_however_it_is_divided(tmp_path, names, sizes, notice):
    source = sentences("prose", "train")
    for number, name in enumerate(names.split()):
        (tmp_path / f"{name}.conllu").write_text(text_of(source[100 * number : 100 * number + 100]))
    found = spec(*ALONE, f"pairing.small.dir={tmp_path}")
    (part,) = found.parts
    assert [len(part.train), len(part.dev), len(part.test)] == pytest.approx(sizes, abs=10)
    assert len({s.text for s in (*part.train, *part.dev, *part.test)}) == sum(sizes) and notice in "".join(
        found.notices
    )
    order = [sentence.text for sentence in source]
    assert part.train == sorted(part.train, key=lambda sentence: order.index(sentence.text))


def test_a_treebank_without_its_text_is_refused(tmp_path):
    (tmp_path / "all").write_text("".join(s.with_columns({"form": ["_"] * len(s)}) for s in sentences()))
    with pytest.raises(TreeshiftError, match="its forms are `_`"):
        spec(*ALONE, f"pairing.small.file={tmp_path / 'all'}")


def test_any_ud_treebank_and_release_is_fetched_by_name(files, tmp_path, monkeypatch):
    packed = tmp_path / "mirror/UD_Made-Up/archive/refs/tags/r2.10.zip"
    packed.parent.mkdir(parents=True)
    with zipfile.ZipFile(packed, "w") as archive:
        for split in ("train", "dev", "test"):
            archive.write(files["chat", split], f"UD_Made-Up-r2.10/xx_up-ud-{split}.conllu")
    monkeypatch.setenv("TREESHIFT_UD_URL", (tmp_path / "mirror").as_uri())
    library = Library(tmp_path / "data", downloads=True)
    assert len(library.treebank(TreebankConfig(ud="UD_Made-Up", release="2.10"), "small").splits["train"]) == 200
    found = spec(*ALONE, "pairing.small.ud=UD_Made-Up", "pairing.small.release=2.10", f"data_dir={tmp_path / 'data'}")
    assert found.datasets["small"].origins["made-up"].release == "2.10"
    with pytest.raises(DataError, match=r"r2\.11\.zip failed"):
        library.treebank(TreebankConfig(ud="UD_Made-Up", release="2.11"), "small")


def test_copies_in_any_unicode_form_are_reported_and_stay_together(tmp_path):
    text = re.sub("# newdoc.*\n", "", text_of(sentences("prose", "dev"))).replace("\tta\t", "\ttà\t")
    for name, content in (("nfc", text), ("nfd", unicodedata.normalize("NFD", text))):
        (tmp_path / name).write_text(content)
    assert treeshift("data", "check", tmp_path / "nfc", tmp_path / "nfd").stdout.count("100.00") == 2
    (tmp_path / "both").write_text(text + unicodedata.normalize("NFD", text))
    settings = [*ALONE, f"pairing.small.file={tmp_path / 'both'}"]
    (part,) = spec(*settings).parts
    assert not {s.comment("sent_id") for s in part.train} & {s.comment("sent_id") for s in (*part.dev, *part.test)}


def test_a_long_name_is_shortened_by_bytes(tmp_path):
    (run,) = sweep(tmp_path, "pairing=sample", "method=stl_small", *QUICK, f"pairing.small.name={'𠮷' * 60}")
    assert "𠮷" * 60 in result(run)["scores"]
    treeshift("figures", run, "-o", tmp_path / "figures")


def test_a_live_pipe_is_answered_sentence_by_sentence():
    with subprocess.Popen(
        [BIN / "treeshift", "parse", MODEL], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for word in (b"first", b"second"):
            process.stdin.write(word + b" bon\n")
            assert select.select([process.stdout], [], [], 200)[0] and word in process.stdout.read(4096)


def test_options_go_anywhere_and_a_terminated_parse_leaves_nothing(tmp_path):
    arguments = [BIN / "treeshift", "parse", MODEL, "-o", tmp_path / "out", "-"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as process:
        while not list(tmp_path.iterdir()):
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM and not list(tmp_path.iterdir())


def test_fuzzed_files_are_read_or_refused_in_plain_lines(tmp_path):
    draw, path, outcomes = random.Random(0), tmp_path / "fuzzed", []
    seeds = [each.read_bytes() for each in sorted(FAULTS.iterdir()) if each.stat().st_size < 1000]
    junk = [
        b"\t",
        b"\n",
        b"\n\n",
        b" ",
        b"_",
        b"-",
        b".",
        b"#",
        b"0",
        b"9" * 5000,
        b"\xff",
        b"\0",
        "²".encode(),
        b"ID ",
    ]
    for _ in range(600):
        content = draw.choice(seeds) + draw.choice([b"", *seeds])
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(content) + 1)
            content = content[:at] + draw.choice(junk) + content[at + draw.choice([0, 1, 9]) :]
        path.write_bytes(content)
        for form in ("trees", None, "conllu", "text", "vertical"):
            try:
                found = (
                    read_leniently(path, partial=True, extra_roots="dep")[0]
                    if form == "trees"
                    else stream_unparsed(path, form)
                )
                "".join(conllu_texts((completed(s, "1"), {"head": [0] * len(s)}) for s in found)).encode()
                outcomes.append(True)
            except DataError as error:
                assert all(line.startswith(str(path)) and len(line) < 500 for line in str(error).split("\n"))
                outcomes.append(False)
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8
