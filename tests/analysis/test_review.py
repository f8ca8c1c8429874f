"""What the report tells someone who annotates."""

from dataclasses import replace

from support import sentences

from treeshift.analysis.stats import annotation_errors, parser_errors
from treeshift.analysis.stats.departures import departures
from treeshift.analysis.stats.selection import hopeless
from treeshift.parser.sentence import Sentence


def tree(words, heads, labels, tags="_ _ _ _"):
    return replace(
        Sentence.from_words(words.split(), upos=tags.split()), heads=tuple(heads), labels=tuple(labels.split())
    )


GOLD = tree("she saw the owl", [2, 0, 4, 2], "nsubj root det obj", "PRON VERB DET NOUN")
PARSE = tree("she saw the owl", [2, 0, 2, 2], "nsubj:pass root det obl", "PRON VERB PRON NOUN")


def test_each_mistake_is_of_one_kind():
    found = parser_errors.confusions([GOLD] * 2, [PARSE] * 2)
    assert {column: [(c.wanted, c.found, len(c.mistakes)) for c in own] for column, own in found.items()} == {
        "relation": [("obj", "obl", 2)],
        "tag": [("DET", "PRON", 2)],
        "attachment": [("A determiner (det)", "is attached to a preceding verb instead of a following noun", 2)],
    }
    assert parser_errors.changes([GOLD], [PARSE], [GOLD]) == [("det", 1, 0, 1), ("obj", 1, 0, 1)]


def test_a_likely_error_is_an_unlikely_arc_that_the_parse_lacks_or_a_phrase_annotated_otherwise():
    found = annotation_errors.likely_errors(
        [annotation_errors.Judged(GOLD, PARSE, [1e-9, 1, 1e-3, 1e-6]), annotation_errors.Judged(GOLD, PARSE, [0.3] * 4)]
    )
    assert [error.word for error in found] == [3, 2]
    assert annotation_errors.variations([PARSE, GOLD, GOLD]) == [(PARSE, 2, GOLD, 2, 2)]
    assert annotation_errors.variations([GOLD, GOLD]) == []


def test_other_conventions_are_noticed_with_an_example_of_each():
    source = sentences("prose", "train")
    assert not departures(source, sentences("prose"))
    retagged = [replace(s, upos=tuple("PRON" if t == "DET" else t for t in s.upos), xpos=s.upos) for s in source]
    found = {departure.description.partition(":")[0]: departure for departure in departures(source, retagged)}
    assert "the source never uses the XPOS of 100% of the target's words" in found
    departure = found["“ta” is DET in the source and PRON in the target"]
    assert [(s.forms[word], s.upos[word]) for s, word in (departure.theirs, departure.ours)] == [
        ("ta", "DET"),
        ("ta", "PRON"),
    ]
    (turned,) = departures([GOLD] * 8, [replace(GOLD, heads=PARSE.heads)] * 8)
    assert turned.description == "the head of det comes after it in the source, and before it in the target"


def test_only_a_candidate_that_is_clearly_behind_is_hopeless():
    best = [8, 6, 9, 7] * 10
    rights = best, [6, 8, 7, 8] * 10, [4, 5, 6, 3] * 10
    assert hopeless([[{"words": [10] * 40, "labelled": right}] for right in rights]) == [False, False, True]
