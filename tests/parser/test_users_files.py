"""Nothing of the user's is misread or overwritten."""

import bz2
import gzip
import json
import lzma
import re
import select
import shutil
import subprocess

import pinned_0_1
import pinned_0_1 as pinned
import pytest
from support import BIN, FAULTS, TINY, command, plan, result, sweep, treeshift

from treeshift.experiments.adaptation import reporting
from treeshift.parser import Parser
from treeshift.parser.errors import DataError
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.reading import read

MODEL = pinned.FOLDER / "packaged"
ROWS = ["1\tTa\tta\tDET\tD\t_\t2\tdet\t_\t_", "2\tban\tban\tNOUN\tN\t_\t0\troot\t_\t_"]
CLEAN = "\n".join(ROWS) + "\n\n"
HEADER = "ID\tFORM\tLEMMA\tUPOS\tXPOS\tFEATS\tHEAD\tDEPREL\tDEPS\tMISC\n"


def parse(tmp_path, text, name="input", *options, fails=False):
    (tmp_path / name).write_text(text)
    return treeshift("parse", MODEL, tmp_path / name, *options, fails=fails)


@pytest.mark.parametrize("text", [HEADER + CLEAN, HEADER.lower() + "\n" + CLEAN, f"# sent_id = 1\n{HEADER}{CLEAN}"])
def test_a_header_row_reads_like_the_clean_file(text, tmp_path):
    assert parse(tmp_path, text).stdout.split("\n")[-4:] == parse(tmp_path, CLEAN).stdout.split("\n")[-4:]
    assert len(read(FAULTS / "header-row.conllu")) == (FAULTS / "header-row.conllu").read_text().count("\troot\t")


@pytest.mark.parametrize(
    "text",
    [
        (FAULTS / "spaces-for-tabs.conllu").read_text(),
        "My treebank, second version\n\n" + CLEAN,
        CLEAN.replace("\t", "    "),
        CLEAN.replace("\t", ","),
        HEADER.replace("\t", ";") + CLEAN.replace("\t", ";"),
        "".join(f"  {row}\n" for row in ROWS),
        "".join('"' + row.replace("\t", '"\t"') + '"\n' for row in ROWS),
        "sent_id = 1\n" + CLEAN,
        "# text = Ta ban\n1\tTa ta\n2\tban\n",
    ],
)
def test_what_is_nearly_conllu_is_refused_with_its_line(text, tmp_path):
    done = parse(tmp_path, text, fails=True)
    assert ", line " in done.stderr and "(sentence " in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "text", ["1 in 5 of us had 2 or 3 of them\n", "[1] Ta ban, dus.\n", "Yes,no\n", '"Ta ban" dus\n']
)
def test_text_that_only_starts_like_something_else_is_text(text, tmp_path):
    assert f"# text = {text[:3]}" in parse(tmp_path, text, "input", "--format", "lines").stdout
    assert "\troot\t" in parse(tmp_path, text).stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("posts.jsonl", '{"id": 1, "text": "Ta ban dus."}\n'),
        ("posts", '{"id": 1, "text": "Ta ban dus."}\n'),
        ("posts.txt", json.dumps([{"text": "Ta ban dus."}], indent=1)),
        ("posts.CSV", "Ta ban dus.,7\n"),
        ("posts", "Id;Text\n1;Ta ban dus.\n"),
        ("posts", "Export of May\n\nid\ttext\n1\tTa ban dus.\n"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--format", "lines"]])
def test_records_are_never_parsed_as_prose(name, text, options, tmp_path):
    if name == "posts.jsonl" and not options:
        assert "# sent_id = 1-1\n# text = Ta ban dus.\n" in parse(tmp_path, text, name).stdout
        return
    done = parse(tmp_path, text, name, *options, fails=True)
    assert re.search("records, not plain text|no field 'text'", done.stderr) and not done.stdout
    assert "Trees must be in CoNLL-U" in treeshift("data", "check", tmp_path / name, fails=True).stderr


def test_a_blank_in_feats_is_named_by_line():
    message = treeshift("data", "check", FAULTS / "blank-in-feats.conllu", fails=True).stderr
    assert "line 2 (sentence 1): FEATS may hold no space, but it is 'Number= Plur'" in message


def test_each_remedy_works(tmp_path):
    for name, expected in (("windows-1252.txt", "Perché “così”?"), ("numbered-posts.tsv", "Il gatto dorme.")):
        remedy = treeshift("parse", MODEL, FAULTS / name, fails=True).stderr.split("`")[1]
        line = remedy if "texts.txt" in remedy else f"{remedy} < {FAULTS / name} > texts.txt"
        subprocess.run(line, shell=True, check=True, cwd=tmp_path)
        assert f"# text = {expected}\n" in treeshift("parse", MODEL, tmp_path / "texts.txt", "--format", "lines").stdout
    with pytest.raises(DataError, match=r"a NUL at character 2\. Remove it"):
        Parser.load(MODEL).annotate("Ta\0 ban")


@pytest.mark.parametrize("name", ["parse", "select"])
def test_standard_output_by_its_name_is_appended_to(name, tmp_path):
    (tmp_path / "all").write_text("earlier\n")
    (tmp_path / "text").write_text("Hey ta zzz dus.\n")
    with (tmp_path / "all").open("a") as output:
        count = ["-n", "1"] if name == "select" else []
        subprocess.run([BIN / "treeshift", name, MODEL, tmp_path / "text", *count, "-o", "/dev/stdout"], stdout=output)
    assert (tmp_path / "all").read_text().startswith("earlier\n#")


def test_output_follows_a_link_keeps_its_mode_and_is_compressed_by_its_name(tmp_path):
    expected = parse(tmp_path, CLEAN).stdout
    (tmp_path / "private").touch(mode=0o600)
    (tmp_path / "link").symlink_to(tmp_path / "private")
    for arguments, content in (
        (["report", pinned.FOLDER / "export"], "<html"),
        (["parse", MODEL, tmp_path / "input"], expected),
    ):
        treeshift(*arguments, "-o", tmp_path / "link")
        assert (tmp_path / "link").is_symlink() and content in (tmp_path / "private").read_text()
        assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    for suffix, module in (("xz", lzma), ("bz2", bz2), ("gz", gzip)):
        parse(tmp_path, CLEAN, "input", "-o", tmp_path / f"out.conllu.{suffix}")
        assert module.decompress((tmp_path / f"out.conllu.{suffix}").read_bytes()).decode() == expected


def test_a_parse_never_replaces_its_input(tmp_path):
    assert "also an input" in parse(tmp_path, CLEAN, "gold", "-o", tmp_path / "gold", fails=True).stderr
    assert (tmp_path / "gold").read_text() == CLEAN


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["export", pinned.FOLDER / "runs"], "scores.csv"),
        (["adapt", "--source", "prose", "--target", "chat"], "report.html"),
        (["adapt", "--source", "prose", "--target", "chat"], "summary.json"),
    ],
)
def test_a_users_file_in_an_output_folder_is_not_replaced(arguments, name, tmp_path):
    (tmp_path / name).write_text("{}")
    assert f"has a {name}" in treeshift(*arguments, "-o", tmp_path, fails=True).stderr
    assert (tmp_path / name).read_text() == "{}"


def test_a_users_notes_in_a_folder_of_figures_are_kept(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    treeshift("figures", pinned.FOLDER / "export", "-o", tmp_path)
    assert [path.read_text() for path in tmp_path.glob("notes-*.md")] == ["mine"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "runs" not in path.parts[-4:]}


@pytest.mark.parametrize("target", [None, "", "Ta ban dus.\n", CLEAN.replace("\t", " "), "failure"])
def test_a_failed_or_empty_adapt_leaves_the_model(target, full, tmp_path, monkeypatch):
    folder = shutil.copytree(pinned.FOLDER / "adapted", tmp_path / "adapted")
    before, arguments = contents(folder / "model"), pinned.filled(pinned.ADAPT, full)
    if target is None:
        del arguments[2:4]
    elif target == "failure":
        monkeypatch.setattr(reporting, "render", lambda *arguments: (_ for _ in ()).throw(DataError("No report.")))
    else:
        (tmp_path / "mine").write_text(target)
        arguments[3] = tmp_path / "mine"
    treeshift("adapt", *arguments, "-o", folder, fails=True)
    assert contents(folder / "model") == before


def test_a_name_with_an_interpolation_stays_as_typed(full, tmp_path):
    target = shutil.copyfile(full / "chat" / "dev.conllu", tmp_path / "a${w}${.conllu")
    (run,) = sweep(tmp_path, *TINY[3:], "pairing=custom", f"pairing.small.file={target}", "method=stl_small")
    assert result(run)["origins"]["small"]["files"]["all"]["path"] == str(target)
    arguments = pinned.filled(pinned.ADAPT, full)
    arguments[1], arguments[3] = full / "prose" / "dev.conllu", target
    treeshift("adapt", *arguments, "max_updates=1", "-o", tmp_path / "out${w}")
    assert Parser.load(tmp_path / "out${w}" / "model")
    assert plan(*TINY, "w=0.5", f"out_dir={tmp_path}/by${{w}}").runs[0].directory.parent.name == "by0.5"


@pytest.mark.parametrize("key", ["data_dir", "out_dir", "init", "recipe.lr"])
def test_an_unset_variable_is_one_line(key):
    for name, first in (("treeshift", ["plan"]), ("treeshift-train", [])):
        message = command(name, *first, "pairing=sample", f"{key}=${{oc.env:NOT_SET}}", fails=True).stderr
        assert "NOT_SET" in message and message.count("\n") == 1


@pytest.mark.parametrize("first", [b"Ta ban dus.\n", b"#ban dus\n"])
def test_running_text_on_a_live_pipe_is_answered_when_it_pauses(first):
    with subprocess.Popen(
        [BIN / "treeshift", "parse", MODEL], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for line in (first, b"Un fen dus.\n"):
            process.stdin.write(line)
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 120)[0]  # a bound on a hang, not a measure of speed
            assert b"\troot\t" in process.stdout.read1()


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("vertical", "Ta,DET\nban,NOUN\n", "looks like CSV"),
        ("vertical", "Ta;DET\n,;PUNCT\n", "looks like CSV"),
        ("vertical", '"Ta"\t"DET"\n"ban"\t"NOUN"\n', "looks like CSV"),
        ("text", "Ta\xa0ban\xa0dus\xa0.\n", "no-break spaces"),
    ],
)
def test_words_that_a_spreadsheet_or_a_web_page_has_joined_are_refused(form, text, cause, tmp_path):
    (tmp_path / "input").write_text(text)
    with pytest.raises(DataError, match=f"line 1 .*{cause}"):
        list(stream_unparsed(tmp_path / "input", form))


def test_parse_does_not_write_over_its_model(tmp_path):
    model = shutil.copytree(pinned_0_1.FOLDER / "packaged", tmp_path / "model")
    text = pinned_0_1.FOLDER / "parses" / "input.txt"
    assert "would be lost" in treeshift("parse", model, text, "-o", model / "model.json", fails=True).stderr
    assert Parser.load(model).annotate("Ta ban.")


@pytest.mark.parametrize(
    ("content", "cause"), [(b'<?xml version="1.0"?>\n<p>Ta ban.</p>\n', "XML"), (b"PK\x03\x04\x14\x00\x00", "ZIP")]
)
def test_markup_and_archives_are_not_parsed_as_words(content, cause, tmp_path):
    (tmp_path / "input").write_bytes(content)
    with pytest.raises(DataError, match=cause):
        list(stream_unparsed(tmp_path / "input"))


def test_a_string_in_python_is_conllu_or_text():
    parser = Parser.load(pinned_0_1.FOLDER / "packaged")
    (tokens,) = parser.annotate("Ta ban dus.", "lines")
    assert [token["form"] for token in parser.annotate(tokens.serialize())[0]] == [token["form"] for token in tokens]
    assert parser.annotate('{"text": "Ta ban dus."}')[0][0]["form"].startswith("{")
    for word in ("", "a\tb", "\n"):
        with pytest.raises(DataError, match="A word cannot be"):
            parser.parse([["Ta", word]])
