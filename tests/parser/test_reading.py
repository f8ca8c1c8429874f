import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import is_tree

from treeshift.parser.errors import DataError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.reading import read, read_leniently
from treeshift.parser.sentence import Tree, document_numbers


def row(number, form, head, label="dep", rest="_\t_"):
    return f"{number}\t{form}\t_\tX\tx\t_\t{head}\t{label}\t{rest}"


FIRST = "\n".join(
    [
        "# sent_id = a",
        "#bare comment\twith a tab",
        "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_",
        row(1, "#", 2, rest="2:dep\tA=b=c"),
        "1.1\tghost\t_\t_\t_\t_\t_\t_\t2:dep\t_",
        row(2, "two  spaces\u2028è\x85", 0, "root"),
        row(3, "_", 2, "=odd_label"),
    ]
)
SECOND = "# sent_id = b\n" + row(1, "\u00a0", 0, "root")
CLEAN = f"{FIRST}\n\n{SECOND}\n\n"
SAVED = {
    "bom": ("\ufeff" + CLEAN).encode(),
    "bom from cat": f"{FIRST}\n\n\ufeff{SECOND}\n\n".encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "blank lines": f"\n \n{FIRST}\n\t\n\n \u00a0\n{SECOND}\n\n\n".encode(),
    "no last newline": CLEAN.rstrip("\n").encode(),
    "trailing blanks": CLEAN.replace("\n", " \t\n").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "a file.conllu"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, way):
    first, second = read(saved(SAVED[way]))
    assert (first.text, second.text) == (FIRST, SECOND)
    assert first.forms == ("#", "two  spaces\u2028è\x85", "_")
    assert first.tree == ((2, 0, 2), ("dep", "root", "=odd_label"))


def test_a_parse_changes_only_head_deprel_and_deps(saved):
    written = read(saved(CLEAN))[0].with_columns(Tree([0, 1, 1], ["root", "a", "b"]).columns()).split("\n")
    expected = FIRST.split("\n")
    expected[3] = row(1, "#", 0, "root", "_\tA=b=c")
    expected[5:] = row(2, "two  spaces\u2028è\x85", 1, "a"), row(3, "_", 1, "b"), "", ""
    assert written == expected


def test_conll_x_may_omit_its_last_columns(saved):
    (sentence,) = read(saved("1\ta\t_\tN\tn\t_\t0\tROOT\n2\tb\t_\tN\tn\t_\t1\tOBJ\n"))
    assert sentence.tree == ((0, 1), ("ROOT", "OBJ"))
    assert [len(line.split("\t")) for line in sentence.text.split("\n")] == [10, 10]


def test_comments_that_stand_alone_are_kept(saved):
    (sentence,) = read(saved(f"# a header\n\n{SECOND}\n\n# the end\n"))
    assert sentence.text == f"# a header\n{SECOND}\n# the end"


def test_every_problem_is_reported_at_once_with_file_line_and_sentence(saved):
    faults = [
        ([row(1, "a", 2), row(2, "b", 1), row(3, "c", 0)], 0, "cycle: 1 -> 2 -> 1"),
        ([row(1, "a", 0), row(2, "b", 0)], 1, "several roots"),
        ([row(1, "a", 0), row(2, "b", 31)], 1, "head 31 is outside a sentence of 2 words"),
        ([row(1, "a", 0), "2\tb\t_"], 1, "should have 10 columns but has 3"),
        ([row(1, "a", 0), "# sent_id = next", row(1, "b", 0)], 2, "a blank line is missing"),
        ([row(1, "caf\udce9", 0)], 0, "byte 0xe9 is not UTF-8"),
        ([row(1, "a", "_", "_")], 0, "has no tree"),
        ([row(1, "a", 0), row(3, "b", 1)], 1, "word id 3 stands where 2 should"),
    ]
    lines, expected = [*SECOND.split("\n"), ""], []
    for number, (rows, at, message) in enumerate(faults):
        expected.append((f"a file.conllu, line {len(lines) + 2 + at} (sentence s{number}): ", message))
        lines += [f"# sent_id = s{number}", *rows, ""]
    path = saved("\n".join(lines).encode(errors="surrogateescape"))
    with pytest.raises(DataError) as error:
        read(path)
    for line, (place, message) in zip(str(error.value).splitlines(), expected, strict=True):
        assert place in line and message in line
    assert [sentence.text for sentence in read_leniently(path)[0]] == [SECOND]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"# only a comment\n\n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"x" * 200_000, "limit of 100,000 characters"),
        ("\n".join(row(n, "a", n - 1) for n in range(1, 2002)), "limit of 2,000 words"),
        ("\n".join(row(n, "a", n - 1) for n in range(1, 30_000)), "limit of 2,000 words"),
        (SECOND.replace("\t", " "), "separated by tabs"),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_hopeless_files_are_refused_by_name(saved, content, message):
    with pytest.raises(DataError, match=f"a file.conllu.*{message}"):
        read(saved(content))


def test_the_longest_allowed_sentence_is_read(saved):
    assert len(read(saved("\n".join(row(n, "a", n - 1) for n in range(1, 2001))))[0]) == 2000


def test_text_is_told_from_conllu_even_when_it_starts_with_a_hashtag(saved):
    found = stream_unparsed(saved("#tag\u00a0at  first\n\n1 more\n"))
    assert [sentence.forms for sentence in found] == [("#tag\u00a0at", "first"), ("1", "more")]
    assert [sentence.text for sentence in stream_unparsed(saved(CLEAN))] == [FIRST, SECOND]
    with pytest.raises(DataError, match="is empty"):
        list(stream_unparsed(saved("\n")))


def test_documents_follow_newdoc_comments(saved):
    assert document_numbers(read(saved(f"{SECOND}\n\n# newdoc\n{CLEAN}# newdoc id = x\n{CLEAN}"))) == [0, 1, 1, 2, 2]


FIELDS = st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r\0"), min_size=1, max_size=8)


def parse_lines(lines):
    problems = []
    return list(stream_conllu(enumerate(lines, 1), "file", problems, trees=True)), problems


@given(st.lists(FIELDS, min_size=1, max_size=8))
def test_any_form_survives(forms):
    lines = [row(n, form, n - 1) for n, form in enumerate(forms, 1)]
    (sentence,), problems = parse_lines(lines)
    assert list(sentence.forms) == forms and not problems
    assert sentence.with_columns(sentence.tree.columns()) == "\n".join(lines) + "\n\n"


@given(st.integers(1, 5).flatmap(lambda size: st.lists(st.integers(0, size), min_size=size, max_size=size)))
def test_exactly_the_trees_are_accepted(heads):
    found, problems = parse_lines([row(n, "a", head) for n, head in enumerate(heads, 1)])
    assert bool(found) == is_tree(heads) != bool(problems)


@given(st.integers(0, len(CLEAN) - 1), st.integers(0, 6), st.text("0123-.\t\n#_²x ", max_size=4))
def test_a_damaged_file_gives_sound_sentences_or_problems(at, cut, insertion):
    found, problems = parse_lines((CLEAN[:at] + insertion + CLEAN[at + cut :]).split("\n"))
    assert found or problems
    for sentence in found:
        assert is_tree(sentence.heads)
        assert parse_lines(sentence.with_columns(sentence.tree.columns()).split("\n"))[0][0].tree == sentence.tree


def test_real_files_round_trip(ud):
    for path in ud.glob("ud-*/*/*-dev.conllu"):
        assert "".join(sentence.text + "\n\n" for sentence in read(path)).split() == path.read_text().split()
