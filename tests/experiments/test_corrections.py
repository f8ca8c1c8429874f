"""Each sentence has one version, and only a checked one is gold.

The exports follow the tools' source: `grew_utils.py` of Arborator Grew writes USER/SAMPLE.conllu without `user_id` and
`timestamp`, and INCEpTION keeps no comment but `sent_id` and `text`.
"""

import re
import shutil
import subprocess

import pinned_0_2
import pytest
from support import BIN, FAULTS, contents, spec, treeshift

from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read, read_gold

MARK, CORRECTED = "# annotation = model-labelled, to be corrected\n", "# annotation = corrected\n"
NOUNS = ["fen", "dus", "bon", "mo", "lir", "kaf", "nod", "pus", "rit", "sev"]


def tree(noun, label="dep", comments=MARK):
    rows = f"1\tTa\tta\tDET\t_\t_\t2\t{label}\t_\t_\n2\t{noun}\t{noun}\tNOUN\t_\t_\t0\troot\t_\t_\n"
    return f"# sent_id = {noun}\n# text = Ta {noun}\n{comments}{rows}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def labels(path):
    return {sentence.forms[1]: sentence.labels[0] for sentence in read_gold(path)}


def add(place, trees, *options, fails=False):
    return treeshift("data", "corrected", place, "--add-to", trees, *options, fails=fails)


def trained_on(folder):
    (part,) = spec("pairing=custom", f"pairing.small.dir={folder}", "method=stl_small").parts
    return [*part.train, *part.dev, *part.test]


def test_only_the_marked_trees_are_added_and_later_ones_follow(tmp_path):
    parses, mine = tmp_path / "next.conllu", tmp_path / "mine.conllu"
    parses.write_text("".join([*(tree(noun, "det", CORRECTED) for noun in NOUNS[:2]), *map(tree, NOUNS[2:])]))
    assert "8 unchecked" in add(parses, mine).stdout
    assert labels(mine) == {"fen": "det", "dus": "det"}
    assert parses.read_text().count(MARK) == 8
    parses.write_text(parses.read_text().replace(tree("bon"), tree("bon", "det", CORRECTED)).replace("det", "amod", 1))
    add(parses, mine)
    assert labels(mine) == {"fen": "amod", "dus": "det", "bon": "det"}
    add(parses, mine, "--all")
    assert len(labels(mine)) == 10


def test_a_tree_that_the_user_has_edited_since_is_never_replaced(tmp_path):
    parses, mine = write(tmp_path, {"next.conllu": tree("fen")}) / "next.conllu", tmp_path / "mine.conllu"
    add(parses, mine)
    mine.write_text(mine.read_text().replace("dep", "det"))
    add(parses, mine)
    parses.write_text(parses.read_text().replace("dep", "amod"))
    assert "so it is kept" in add(parses, mine).stdout
    assert labels(mine) == {"fen": "det"}


def test_a_corrected_typo_replaces_the_sentence(tmp_path):
    parses, mine = write(tmp_path, {"next.conllu": tree("elephnat")}) / "next.conllu", tmp_path / "mine.conllu"
    add(parses, mine)
    parses.write_text(parses.read_text().replace("\telephnat", "\telephant"))
    add(parses, mine)
    assert list(labels(mine)) == ["elephant"]


def test_two_commands_at_once_add_all_their_trees(tmp_path):
    write(tmp_path, {f"{n}.conllu": "".join(tree(f"{noun}{k}x{n}") for noun in NOUNS for k in range(99)) for n in "ab"})
    arguments = [[BIN / "treeshift", "data", "corrected", f"{n}.conllu", "--add-to", "mine.conllu"] for n in "ab"]
    processes = [subprocess.Popen(each, cwd=tmp_path) for each in arguments]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(labels(tmp_path / "mine.conllu")) == 2 * 990


@pytest.mark.parametrize(
    ("own", "added"), [("a.conllu", "corrected.conllu"), ("train.conllu", "corrected-train.conllu")]
)
def test_a_folder_takes_the_trees(own, added, tmp_path):
    write(tmp_path, {"next.conllu": tree("fen") + tree("dus"), f"mine/{own}": tree("fen", comments="")})
    add(tmp_path / "next.conllu", tmp_path / "mine")
    assert list(labels(tmp_path / "mine" / added)) == ["dus"]


def test_a_failure_changes_no_file(tmp_path):
    write(tmp_path, {"next.conllu": tree("fen"), "mine.conllu": "1\tbroken\n"})
    before = contents(tmp_path)
    add(tmp_path / "next.conllu", tmp_path / "mine.conllu", fails=True)
    assert {path: content for path, content in contents(tmp_path).items() if ".treeshift" not in path.parts} == before


def test_two_utterances_with_the_same_words_are_both_added(tmp_path):
    for _ in range(2):
        add(shutil.copy(FAULTS / "repeated-utterance.conllu", tmp_path), tmp_path / "mine.conllu")
    assert [sentence.comment("sent_id") for sentence in read(tmp_path / "mine.conllu")] == ["u1", "u2", "u3"]


def test_a_curated_project_is_read_as_its_curated_trees(tmp_path):
    curated = read(FAULTS / "inception-project/curation/doc.conllu/CURATION_USER.conllu")
    assert sorted(s.text for s in trained_on(FAULTS / "inception-project")) == sorted(s.text for s in curated)
    assert "No problems" in treeshift("data", "check", FAULTS / "inception-project").stdout


def test_a_project_without_curation_is_refused_and_gives_only_its_changed_trees(tmp_path):
    project = shutil.copytree(FAULTS / "inception-project", tmp_path / "project", ignore=lambda *_: ["curation"])
    with pytest.raises(TreeshiftError, match=r"(?s)none is curated.*user1.conllu, line 1"):
        trained_on(project)
    assert "none is curated" in treeshift("data", "check", project, fails=True).stderr
    annotator = project / "annotation/doc.conllu/user1.conllu"
    blocks = (project / "source/doc.conllu").read_text().split("\n\n")
    annotator.write_text("\n\n".join([*annotator.read_text().split("\n\n")[:7], *blocks[7:]]))
    add(project, tmp_path / "mine.conllu")
    assert [sentence.labels[0] for sentence in read_gold(tmp_path / "mine.conllu")] == ["nsubj"] * 7


def test_of_several_versions_in_a_file_the_validated_one_is_trained_on(tmp_path):
    def version(noun, user, label):
        return tree(noun, label, f"# user_id = {user}\n")

    nouns = [noun + ending for noun in NOUNS for ending in "ab"]
    text = "".join(version(noun, "parser", "dep") + version(noun, "validated", "det") for noun in nouns)
    assert [s.labels[0] for s in trained_on(write(tmp_path, {"all.conllu": text}))] == ["det"] * 20
    with pytest.raises(TreeshiftError, match="20 sentences have several versions"):
        trained_on(write(tmp_path, {"all.conllu": text.replace("validated", "anna")}))


ARBORATOR = {
    "upload/s.conllu": "".join(map(tree, NOUNS[:5])),
    "anna/s.conllu": tree("fen", "det") + tree("dus", "amod") + tree("bon"),
    "validated/s.conllu": tree("dus", "det"),
    "last/s.conllu": tree("fen", "det") + tree("dus", "amod") + "".join(map(tree, NOUNS[2:5])),
}


@pytest.mark.parametrize(
    ("folders", "added"),
    [
        ("upload anna validated last", {"fen": "det", "dus": "det", "bon": "dep"}),
        ("upload anna", {"fen": "det", "dus": "amod", "bon": "dep"}),
        ("anna last", {"fen": "det", "dus": "amod", "bon": "dep"}),
        ("upload last", {"fen": "det", "dus": "amod"}),
        ("validated last", {"dus": "det"}),
        ("last", {}),
    ],
)
def test_arborators_versions_are_ranked_by_folder_and_an_untouched_parse_is_not_gold(folders, added, tmp_path):
    export = write(tmp_path / "export", {name: ARBORATOR[name] for name in ARBORATOR if name.split("/")[0] in folders})
    for _ in range(2):
        add(export, tmp_path / "mine.conllu")
        assert (labels(tmp_path / "mine.conllu") if (tmp_path / "mine.conllu").exists() else {}) == added


def test_annotators_who_disagree_are_named(tmp_path):
    files = {
        "upload/s.conllu": ARBORATOR["upload/s.conllu"],
        "a/s.conllu": tree("fen", "det"),
        "b/s.conllu": tree("fen", "amod"),
    }
    refusal = add(write(tmp_path / "export", files), tmp_path / "mine.conllu", fails=True).stderr
    assert re.search("a/s.conllu, line 1 and .*b/s.conllu, line 1", refusal)


def test_a_selected_parse_is_known_again_without_its_comment(tmp_path, monkeypatch):
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "cache"))
    chosen, mine = tmp_path / "next.conllu", tmp_path / "mine.conllu"
    (tmp_path / "posts.txt").write_text("Ta ban dus\nUn fen mugos\nOh kufoy\n")
    treeshift(
        "select", pinned_0_2.FOLDER / "packaged", tmp_path / "posts.txt", "--format", "lines", "-n", 3, "-o", chosen
    )
    first, *others = chosen.read_text().replace(MARK, "").split("\n\n")
    chosen.write_text("\n\n".join([first.replace("\troot\t", "\troot:checked\t"), *others]))
    assert "2 trees from here on are a model's parses" in treeshift("data", "check", chosen, fails=True).stderr
    assert "2 unchecked" in add(chosen, mine).stdout
    assert len(read_gold(mine)) == 1
