"""Parsing a corpus: many inputs, every output, shards, and jobs that are stopped."""

import csv
import gzip
import io
import itertools
import json
import multiprocessing
import pickle
import shutil
from fractions import Fraction

import conllu
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import browser_page, command, sentences, treeshift, validate

from treeshift.parser import Parser
from treeshift.parser.corpus.job import ParseJob
from treeshift.parser.corpus.shards import Shard
from treeshift.parser.corpus.sources import Source
from treeshift.parser.errors import DataError
from treeshift.parser.formats.cells import from_csv_text

TEXTS = [sentence.comment("text") for sentence in sentences("prose", "test")]


def write_records(path, texts, ids=None):
    records = [{"id": name, "text": text, "n": 1.5} for name, text in zip(ids or itertools.count(), texts)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".treeshift" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def parse(source_model):
    return lambda *arguments, **options: treeshift("parse", source_model, *arguments, "--threads", 1, **options)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("treeshift.parser.model.BATCH_SIZE", 600)
    monkeypatch.setattr("treeshift.parser.corpus.shards._WORTH_DIVIDING", 2000)


@pytest.fixture
def corpus(tmp_path, small_batches):
    folder = tmp_path / "corpus"
    (folder / "deep").mkdir(parents=True)
    write_records(folder / "posts.jsonl", TEXTS[:70])
    (folder / "deep" / "book.txt.gz").write_bytes(gzip.compress("\n\n".join(TEXTS[70:120]).encode()))
    for number in range(6):
        (folder / "deep" / f"{number}.txt").write_text(" ".join(TEXTS[120 + 2 * number :][:2]))
    (folder / "posts.csv").write_text("id,text\na,Ta ban.\n")
    (folder / "empty.txt").touch()
    (folder / ".hidden").write_bytes(b"\xff")
    return folder


PIECES = st.sampled_from([*TEXTS[:4], " ", "\n", "\n\n", "abba", "=1+1", "@me", "<b>", '"', ",", "é", "政", "👩🏽‍💻"])
IDS = st.text('0179 -=/"<é\n', min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=15)
@given(st.dictionaries(IDS, st.lists(PIECES, max_size=6).map(" ".join), min_size=1, max_size=6))
def test_every_sentence_of_every_format_joins_back_to_its_record(source_model, tmp_path_factory, records):
    source = write_records(tmp_path_factory.mktemp("join") / "in.jsonl", records.values(), list(records))
    as_conllu, as_lines, as_table = (
        treeshift("parse", source_model, source, "--to", to).stdout for to in ("conllu", "jsonl", "csv")
    )
    lines = [json.loads(line) for line in as_lines.split("\n")[:-1]]
    assert [(line["id"], line["text"], line["n"]) for line in lines] == [(*pair, 1.5) for pair in records.items()]
    words = []
    for line in lines:
        plain_id = line["id"].replace(" ", "%20").replace("\n", "%0A").replace("/", "%2F")
        assert [s["sent_id"] for s in line["sentences"]] == [
            f"{plain_id}-{n + 1}" for n in range(len(line["sentences"]))
        ]
        own = [(line["id"], s["sent_id"], word) for s in line["sentences"] for word in s["words"]]
        spans = dict.fromkeys((word["start"], word["end"]) for _, _, word in own)
        assert "".join(line["text"][start:end] for start, end in spans) == "".join(line["text"].split())
        words += own
    as_table = as_table.removeprefix("\ufeff")
    rows = [{key: from_csv_text(cell) for key, cell in row.items()} for row in csv.DictReader(io.StringIO(as_table))]
    assert [(r["doc_id"], r["sent_id"], r["form"], int(r["head"]), int(r["end"])) for r in rows] == [
        (record, sentence, word["form"], word["head"], word["end"]) for record, sentence, word in words
    ]
    assert not any(cell.startswith(("=", "@", "-")) for row in csv.reader(io.StringIO(as_table)) for cell in row)
    trees = conllu.parse(as_conllu)
    assert [(t.metadata["sent_id"], w["form"], w["deprel"]) for t in trees for w in t if isinstance(w["id"], int)] == [
        (sentence, word["form"], word["deprel"]) for _, sentence, word in words
    ]
    opened = [tree.metadata["newdoc id"] for tree in trees if "newdoc id" in tree.metadata]
    assert opened == [name.replace("\n", "%0A") for name, text in records.items() if text.strip()]


def test_ids_lead_back_to_lines_and_files_and_records_may_stay_whole(parse, tmp_path):
    (tmp_path / "a.txt").write_text("Ta ban.\n\nUn bon. Ta fen.\n")
    posts = write_records(tmp_path / "posts.jsonl", [" ".join(TEXTS[:3])], ["007"])

    def ids(*arguments):
        return [tree.metadata["sent_id"] for tree in conllu.parse(parse(*arguments).stdout)]

    assert ids(tmp_path / "a.txt", "--format", "lines") == ["1", "3"]
    assert ids(posts) == ["007-1", "007-2", "007-3"] and ids(posts, "--no-split", "--line-ids") == ["1-1"]
    assert ids(tmp_path)[:2] == ["a.txt-1", "a.txt-2"]
    lines = [
        json.loads(line) for line in parse(tmp_path / "a.txt", "--format", "lines", "--to", "jsonl").stdout.splitlines()
    ]
    assert [(line["id"], [s["start"] for s in line["sentences"]]) for line in lines] == [
        ("1", [0]),
        ("2", []),
        ("3", [0]),
    ]
    parse(tmp_path / "a.txt", posts, "-o", tmp_path / "all.conllu")
    validate(tmp_path / "all.conllu")


def test_a_records_own_fields_are_never_replaced(parse, tmp_path):
    line = '{"id": 1234567890123456789, "text": "Ta ban.", "sentences": 1.10'
    (tmp_path / "in.jsonl").write_text(line + "}\n")
    assert parse(tmp_path / "in.jsonl", "--to", "jsonl").stdout.startswith(line + ',"parsed_sentences":[')


def test_a_folder_gets_what_each_file_gives_alone_and_a_repeat_notices_changes(parse, corpus, trained, tmp_path):
    out = corpus / "out"
    parse(corpus, "-o", f"{out}/")
    first = visible(out)
    assert set(first) == {"posts.jsonl.conllu", "posts.csv.conllu", "empty.conllu", "deep/book.conllu"} | {
        f"deep/{number}.conllu" for number in range(6)
    }
    assert first["deep/book.conllu"].decode() == parse(corpus / "deep/book.txt.gz").stdout and not first["empty.conllu"]
    numbers = [tree.metadata["sent_id"] for tree in conllu.parse(first["deep/book.conllu"].decode())]
    assert numbers == [str(number + 1) for number in range(len(numbers))]

    def rewritten(*options):
        before = {path: path.stat().st_ino for path in out.rglob("*.conllu")}
        for path, inode in before.items():
            if not (tmp_path / str(inode)).exists():
                (tmp_path / str(inode)).hardlink_to(path)  # so that no inode is used again
        parse(corpus, "-o", out, *options)
        return {path.name for path, inode in before.items() if path.stat().st_ino != inode}

    (out / "deep/1.conllu").write_text("my corrections")
    assert rewritten() == set()
    (corpus / "deep/0.txt").write_text("Un bon.")
    assert rewritten() == {"0.conllu"} and "# text = Un bon." in (out / "deep/0.conllu").read_text()
    assert len(rewritten("--offsets")) == len(first)
    assert [path.read_text() for path in out.glob("deep/1-*.conllu")] == ["my corrections"]
    assert "would be lost" in parse(out / "empty.conllu", "-o", out, fails=True).stderr


def test_another_model_makes_a_folder_be_parsed_again(source_model, trained, files, tmp_path):
    for model in (source_model, trained):
        treeshift("parse", model, files["chat", "test"], "-o", f"{tmp_path}/", "--compress", "gz", "--threads", 1)
    written = gzip.decompress((tmp_path / "chat-test.conllu.gz").read_bytes())
    assert written == (trained / "predictions/chat-test.conllu").read_bytes()


def test_a_broken_file_is_named_and_the_others_are_parsed(parse, corpus, tmp_path):
    (corpus / "posts.csv").write_text("id,text\na,Ta ban.\nb,too,many\n")
    (corpus / "deep/2.txt").write_bytes(b"Ta ban.\nUn bon.\ncaf\xe9\nTa fen.")
    said = parse(corpus, "-o", tmp_path / "out", fails=True).stderr
    assert "posts.csv, line 3" in said and "2.txt, line 3" in said and len(visible(tmp_path / "out")) == 8
    assert "posts.csv, line 3" in parse(corpus, "-o", tmp_path / "one.conllu", fails=True).stderr
    assert not list(tmp_path.glob("*one*"))
    said = parse(corpus, "-o", tmp_path / "out", "--skip-bad").stderr
    assert said.count("Left out:") == 2 and len(visible(tmp_path / "out")) == 10
    assert (tmp_path / "out/deep/2.conllu").read_text().count("# text") == 3


def test_inputs_with_one_name_or_one_id_lose_nothing_and_are_pointed_out(parse, tmp_path):
    for year in ("2020", "2021"):
        (tmp_path / year).mkdir()
        write_records(tmp_path / year / "a.jsonl", [f"Ta {year}."])
        said = parse(tmp_path / year, "-o", tmp_path / "out").stderr
    assert "was made from another input" in said and len(visible(tmp_path / "out")) == 2
    assert "1 of the ids repeat" in parse(tmp_path / "2020", tmp_path / "2021").stderr
    (tmp_path / "2021/a.txt").write_text("Ta ban.")
    (tmp_path / "2021/link").symlink_to("nowhere")
    assert "link: no such file" in parse(tmp_path / "2021", "-o", tmp_path / "out", fails=True).stderr
    assert {"a.jsonl.conllu", "a.txt.conllu"} <= visible(tmp_path / "out").keys() - {"a.conllu"}
    assert not (tmp_path / "out/a.conllu").exists()


@pytest.mark.parametrize("to", ["conllu", "csv"])
def test_shards_fill_one_folder_with_the_bytes_of_one_job(parse, corpus, tmp_path, to):
    parse(corpus, "-o", tmp_path / "whole", "--to", to, "--confidence")
    for shard in ("3/4", "1/4", "2/3", "4/4", "2/4"):  # one of another division does no harm
        parse(corpus, "-o", tmp_path / "shared", "--to", to, "--confidence", "--shard", shard)
    assert visible(tmp_path / "shared") == visible(tmp_path / "whole")
    assert not list((tmp_path / "shared").rglob("*.parts"))


def test_the_shards_of_one_file_are_even_and_join_to_the_whole(parse, tmp_path):
    posts = write_records(tmp_path / "posts.jsonl", [TEXTS[0]] * 10)
    shards = [parse(posts, "--to", "jsonl", "--shard", f"{number}/3").stdout for number in (1, 2, 3)]
    assert "".join(shards) == parse(posts, "--to", "jsonl").stdout
    assert sorted(shard.count("\n") for shard in shards) == [3, 3, 4]
    assert "from 1 to N" in parse(posts, "--shard", "0/3", fails=True).stderr


@given(st.lists(st.integers(0, 5_000_000), min_size=1, max_size=30), st.integers(1, 12), st.booleans())
def test_shards_are_disjoint_cover_everything_and_are_even(sizes, total, whole_files):
    sources = [Source(str(n), str(n), size) for n, size in enumerate(sorted(sizes, reverse=True))]
    shards = [Shard(number + 1, total).shares(sources, whole_files=whole_files) for number in range(total)]
    for source in sources:
        edges = [edge for shares in shards for edge in shares.get(source, ())]
        assert edges[0] == 0 and edges[-1] == 1 and edges[1:-1:2] == edges[2::2]
    mean = Fraction(sum(source.size for source in sources), total)
    work = [sum(source.size * (stop - start) for source, (start, stop) in shares.items()) for shares in shards]
    assert max(work) - mean <= (max(1_000_000, mean / 10) if whole_files else 0)


@pytest.mark.parametrize("output", ["out/", "out.jsonl"])
def test_a_stopped_job_repeats_no_batch_and_ends_with_the_same_bytes(parse, corpus, tmp_path, monkeypatch, output):
    batches, work = [], ParseJob._work

    def stopping(job, tasks):
        if len(batches) in stops:
            stops.remove(len(batches))
            raise KeyboardInterrupt
        batches.append([(task.name, task.documents[0].number) for task in tasks if task.documents])
        return work(job, tasks)

    monkeypatch.setattr(ParseJob, "_work", stopping)
    stops = set()
    parse(corpus, "-o", f"{tmp_path}/whole/{output}", "--to", "jsonl")
    undisturbed, stops = batches.copy(), {1, 4, len(batches) - 1}
    batches.clear()
    while stops:
        parse(corpus, "-o", f"{tmp_path}/stopped/{output}", "--to", "jsonl", fails=True)
        written = {name: content for name, content in visible(tmp_path / "stopped").items() if name[0] != "."}
        assert written.items() <= visible(tmp_path / "whole").items()
    parse(corpus, "-o", f"{tmp_path}/stopped/{output}", "--to", "jsonl")
    assert batches == undisturbed and visible(tmp_path / "stopped") == visible(tmp_path / "whole")


def test_the_page_draws_text_as_text_and_right_to_left_scripts_from_the_right(parse, tmp_path):
    texts = ["<script>document.title=1</script> ta ban", "הילד אכל תפוח אדום"]
    parse(write_records(tmp_path / "in.jsonl", texts, ["<i>", "b"]), "--no-split", "-o", tmp_path / "trees.html")
    with browser_page(tmp_path / "trees.html") as page:
        assert page.title() == "Trees" and page.locator("figcaption").first.inner_text() == f"<i>-1 {texts[0]}"
        for figure, sign in zip(page.locator("figure").all(), (1, -1), strict=True):
            boxes = [word.bounding_box() for word in figure.locator("text:not([class])").all()][::sign]
            assert len(boxes) > 3 and all(a["x"] + a["width"] < b["x"] for a, b in itertools.pairwise(boxes))


def test_pipe_is_lazy_and_gives_what_annotate_gives(source_model, full, small_batches):
    parser = Parser.load(source_model)
    texts = [*TEXTS[:30], "", "Ta ban.\n\nUn abba.", (full / "chat/dev.conllu").read_text().partition("\n\n")[0]]
    for found, text in zip(parser.pipe(iter(texts)), texts, strict=True):
        wanted = parser.annotate(text)
        assert found == wanted and [tokens.metadata for tokens in found] == [tokens.metadata for tokens in wanted]
    taken = itertools.count()
    assert next(parser.pipe(TEXTS[0] for _ in taken)) == parser.annotate(TEXTS[0]) and 1 < next(taken) < 100
    answers = parser.pipe(["Ta ban.", None])
    assert len(next(answers)) == 1
    with pytest.raises(DataError, match="Text 2 is NoneType"):
        next(answers)


def test_a_pickled_parser_brings_its_model_and_its_options(source_model, tmp_path):
    parser = Parser.load(shutil.copytree(source_model / "model", tmp_path / "model"), quantised=True)
    (tmp_path / "pickle").write_bytes(pickle.dumps(parser))
    shutil.rmtree(tmp_path / "model")
    script = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).annotate(sys.argv[2])[0].serialize())"
    printed = command("python", "-c", script, tmp_path / "pickle", TEXTS[0]).stdout
    assert printed.strip() == parser.annotate(TEXTS[0])[0].serialize().strip()
    assert pickle.loads(pickle.dumps(parser)) is pickle.loads(pickle.dumps(parser))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(parser.annotate, TEXTS[:4]) == list(map(parser.annotate, TEXTS[:4]))
