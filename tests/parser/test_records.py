"""JSON Lines and CSV, as people and their programs save them."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treeshift.parser.errors import DataError
from treeshift.parser.formats.records import MAX_RECORD, RecordOptions
from treeshift.parser.inference.inputs import Reader

WANTED = [("007", 'She said "hi", twice;\nthen left.'), ("1234567890123456789", "Plain"), ("c", "")]
QUOTED = '"She said ""hi"", twice;\nthen left."'


@pytest.fixture
def records(tmp_path):
    def read(name, content, skip=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        reader = Reader(tokeniser=object(), records=RecordOptions(**options), skip=skip)  # reading never calls it
        return [(document.id, document.text) for document in reader.file(tmp_path / name)]

    return read


def table(header, delimiter):
    rows = [header, f"007,{QUOTED}", "1234567890123456789,Plain", "c,"]
    return "".join(row.replace(",", delimiter, 1) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        *(table("id,text", delimiter) for delimiter in (",", ";", "\t", "|", ", ")),
        "\ufeff" + table('"ID","Text "', ";").replace("\n", "\r\n"),
        table("id,text", "\t").encode("utf-16"),
        "sep=;\nMy text, by id\n;\n\n" + table("id,text", ";") + ";\n\n",
        table("id,text", ",").replace("c,\n", "id,text\nc,,,\n"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(records, content):
    assert records("posts.csv", content) == WANTED


def test_quotes_are_only_text_in_a_file_with_tabs_that_does_not_quote(records):
    texts = ['"Quote" - someone', '"Never closed', "between", 'closed"', '"Open at the end']
    content = "id\ttext\ta\tb\tc\td\n" + "".join(f"{n}\t{text}\t\t\t\t\n" for n, text in enumerate(texts))
    assert [text for _, text in records("posts.tsv", content)] == texts
    assert len(records("posts.tsv", 'id\ttext\n0\t"Open\n' + "1\tplain text\n" * 100_000)) == 100_001
    assert records("posts.tsv", 'id\ttext\n1\t"one\ntwo\nthree\tfour"\n') == [("1", "one\ntwo\nthree\tfour")]
    assert records("posts.tsv", "text\nYes, one column\n", id_field=None) == [("2", "Yes, one column")]


def test_json_ids_stay_as_they_were_written(records):
    lines = ['{"ID": 1234567890123456789012, "Text": "a"}', "", '{"id": 1.10, "text": null, "score": NaN}']
    assert records("a.jsonl", "\r\n".join(lines)) == [("1234567890123456789012", "a"), ("1.10", "")]
    nested = '\n{"data": {"body": "b"}}'
    assert records("a.jsonl", nested, text_field="data.body", id_field=None) == [("2", "b")]


@pytest.mark.parametrize("size", [7, 1000])
def test_json_records_read_alike_however_they_are_laid_out(size):
    objects = [{"id": name, "text": text, "tags": [{"a": "]"}]} for name, text in WANTED]
    layouts = [json.dumps(objects), json.dumps(objects, indent=2), "\n".join(json.dumps(o, indent=1) for o in objects)]
    layouts.append("// posts\n" + "\n".join(map(json.dumps, objects)))
    if size > 100:
        layouts += ["// posts\n" + layouts[1], "\n".join(json.dumps(o).replace(", ", ",\n ", 1) for o in objects)]
    for content in layouts:
        blocks = [content[start : start + size] for start in range(0, len(content), size)]
        found = list(Reader(tokeniser=object()).text(blocks, "t", "jsonl"))
        assert [(each.id, each.text) for each in found] == WANTED
        assert [json.loads(each.fields) for each in found if "\n" not in each.fields] == objects
        assert all("{" in content.split("\n")[each.line - 1] for each in found)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```json", "Markdown code fence"),
        ('{"id": 2, "text": "b"},', "trailing comma"),
        ('{"id": 2,}', "trailing comma"),
    ],
)
def test_a_line_that_is_not_json_is_refused_with_its_cause(records, line, cause):
    with pytest.raises(DataError, match=f"line 2.*{cause}"):
        records("a.jsonl", f'{{"id": 1, "text": "a"}}\n{line}\n')


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")), max_size=5), st.booleans())
def test_any_text_comes_back_from_either_format(texts, quote_all):
    written = io.StringIO()
    csv.writer(written, lineterminator="\n", quoting=int(quote_all)).writerows([("id", "text"), *enumerate(texts)])
    lines = "".join(json.dumps({"id": n, "text": text}, ensure_ascii=False) + "\n" for n, text in enumerate(texts))
    for form, content in (("csv", written.getvalue()), ("jsonl", lines)):
        assert [document.text for document in Reader(tokeniser=object()).text([content], "t", form)] == texts


GOOD = '{"id": 1, "text": "a"}\n'
BROKEN = [
    ("a.jsonl", GOOD + '{"id": 2, "text": "cut sh\n' + GOOD, "line 2: it is not JSON"),
    (
        "a.jsonl",
        GOOD + '{"id": 2, "body": "b"}\n' + GOOD,
        "line 2: there is no field 'text'. The fields are 'id', 'body'",
    ),
    ("a.jsonl", GOOD + '{"id": 2, "text": 5}\n' + GOOD, "line 2: its field 'text' is not a string"),
    ("a.jsonl", GOOD + '{"id": null, "text": "b"}\n' + GOOD, "line 2: its field 'id' is neither"),
    ("a.jsonl", GOOD + '{"id": 2, "text": "\\ud83d"}\n' + GOOD, "line 2: its text has half of a surrogate"),
    ("a.jsonl", GOOD + '{"id": 2, "Text": "b", "TEXT": "c"}\n' + GOOD, "line 2: both 'Text' and 'TEXT'"),
    ("a.jsonl", GOOD + "[1]\n" + GOOD, "line 2: it is not a JSON object"),
    ("a.jsonl", GOOD + '{"a":' * 101 + "1" + "}" * 101 + "\n" + GOOD, "line 2: it is nested deeper"),
    ("a.jsonl", GOOD + "[" * 100_000 + "\n" + GOOD, "line 2: it is nested deeper"),
    ("a.csv", "id,text\n1,a\n2,b, c\n1,a\n", "line 3: it has 3 fields, and the header has 2"),
    ("a.csv", "id,text,note\n1,a,\n2,b, c,\n1,a,\n", "line 3: it has 4 fields, and the header has 3"),
    ("a.jsonl", '{"delete": 5}\n' + GOOD * 2, "line 1: there is no field 'text'"),
    ("a.csv", "id,text\n1,a\n2\n1,a\n", "line 3: it has only 1 of"),
    ("a.csv", "id,text\n1,a\n,b\n1,a\n", "line 3: its id is empty"),
    ("a.csv", 'id,text\n1,a\n2,"b\n3,"c" d\n1,a\n', "line 3: its quotes do not match. It runs on to line 4,"),
    ("a.csv", b"id,text\n1,a\n2,caf\xe9\n1,a\n", "line 3: byte 0xe9"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=[message for _, _, message in BROKEN])
def test_a_broken_record_is_named_and_is_left_out_only_on_request(records, name, content, message):
    with pytest.raises(DataError, match=f"{name}, {message}"):
        records(name, content)
    named = []
    assert records(name, content, skip=named.append) == [("1", "a")] * 2
    assert [message in str(problem) for problem in named] == [True]


REFUSED = [
    ("a.csv", "Title\nkey;body;when\n1;a;b\n", "no field 'text'. The fields are 'key', 'body', 'when'"),
    ("a.csv", "post,text\n1,a\n", "no field 'id'. The fields are 'post', 'text'.*--line-ids"),
    ("a.csv", "id,text,text\n1,a,b\n", "two columns are named 'text'"),
    ("a.csv", 'id,text\n1,"a\n' + "2,b\n" * MAX_RECORD, "line 2: the record is longer than the limit"),
    ("a.jsonl", '{"id": 1, "body": "b"}\n', "line 1: there is no field 'text'"),
    ("a.jsonl", GOOD + "x" * (MAX_RECORD + 1), "line 2: longer than the limit of 1,000,000"),
    ("a.json", f"[\n{GOOD},\n{GOOD[:-4]}", "line 4: the record that starts here"),
    ("a.json", f"[{GOOD}", "the list is never closed"),
    ("a.csv", "id,text\n1,a\ntext,id\nb,2\n", "line 3: the header comes again"),
    ("a.txt", "tweet_id,full_text\n1,a\n", "--format csv"),
    ("a.txt", GOOD, "--format jsonl"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[message for _, _, message in REFUSED])
def test_a_file_that_cannot_be_read_as_records_is_refused_whole(records, name, content, message):
    with pytest.raises(DataError, match=message):
        records(name, content, skip=print)
