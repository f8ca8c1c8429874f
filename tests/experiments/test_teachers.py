"""`teacher` and `unlabelled`: text that a model labels joins training."""

from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from support import TINY, result, spec, sweep, trees_of, treeshift

from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.config.models import teachers_of
from treeshift.experiments.runs import teaching
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.inference.stream import CHUNK_WORDS
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.reading import read
from treeshift.parser.sentence import Sentence
from treeshift.parser.system import time_left

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def text(full, tmp_path_factory):
    """Prose that the runs have no trees of, and three of the target's dev and test sentences."""
    chosen = [*read(full / "prose/train.conllu")[200:500], *read(full / "chat/dev.conllu")[:2]]
    path = tmp_path_factory.mktemp("text") / "new (1).txt"
    path.write_text("".join(f"{s.comment('text')}\n" for s in [*chosen, read(full / "chat/test.conllu")[0]]))
    return path


@pytest.fixture
def student(typeset_pairing, source_model, text):
    return [*typeset_pairing, "predict=all", f"teacher={source_model}", f"unlabelled={text}", "unlabelled_format=lines"]


def test_a_student_learns_from_its_teacher_and_results_say_so(student, source_model, typeset_pairing, tmp_path):
    few = ["method=pooled", "size=3", "small_size=3", "max_updates=120"]
    (taught,), (alone,) = sweep(tmp_path, *student, *few), sweep(tmp_path, *typeset_pairing, "predict=all", *few)
    record, other = result(taught), result(alone)
    assert record["scores"]["prose"]["test"]["las"] > other["scores"]["prose"]["test"]["las"] + 10
    origin = record["origins"]["unlabelled"]
    assert origin["labelled_by"] == [source_model.name] and origin["copies"] >= 3
    assert record["data"]["unlabelled"]["sentences"] == 303 - origin["copies"] and len(record["scores"]) == 2
    treeshift("report", tmp_path, "-o", tmp_path / "report.html")
    assert "are model-labelled" in (tmp_path / "report.html").read_text()


def test_w_and_mu_weigh_the_text_against_the_small_treebank(student):
    weighted = spec(*student, "method=mtl_shared", "w=0.7")
    assert weighted.weights == pytest.approx({"prose": 0.7, "unlabelled": 0.7, "chat": 0.3})
    trainer, _ = assemble(spec(*student, "method=stl_small", "mu=0.8"), CPU)
    assert 0.7 < list(trainer.train())[-1]["in_domain_share"] < 0.9 and trainer.pool.in_domain.mean() < 0.2
    assert spec(*student, "method=stl_large", "mu=0.5").in_domain == "unlabelled"


def test_a_sweep_labels_the_text_once_and_a_damaged_copy_again(student, tmp_path, monkeypatch):
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path))
    loads, load = [], Parser.load
    monkeypatch.setattr(teaching.Parser, "load", lambda *a, **k: loads.append(a) or load(*a, **k))
    for seed in (1, 2):
        assemble(spec(*student, f"seed={seed}"), CPU)
    assert len(loads) == 1
    (entry,) = (path for path in (tmp_path / "labels").iterdir() if not path.suffix)
    entry.write_bytes(entry.read_bytes()[:-9])
    assemble(spec(*student), CPU)
    assert len(loads) == 2


def test_the_time_left_follows_the_pace_of_whole_chunks(monkeypatch):
    clock, said = [0], []

    def annotations(chunk, done):
        clock[0] += 40
        return [(sentence, {}) for sentence in chunk]

    monkeypatch.setattr(time_left, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(time_left.log, "info", lambda message, job, left: said.append(left))
    text = [Sentence.from_words(["word"] * 100)] * (3 * CHUNK_WORDS // 100)
    assert len(list(teaching._with_progress(SimpleNamespace(annotations=annotations), text))) == len(text)
    assert said == ["80 s", "40 s"]


def test_a_teacher_and_its_student_compute_shared_features_once(
    tiny_bert, typeset_pairing, text, tmp_path, monkeypatch
):
    small = [*typeset_pairing, "predict=all", "method=stl_small", "recipe=accurate", f"embedding.model={tiny_bert}"]
    (teacher,) = sweep(tmp_path, *small, "recipe.frozen_dim=16")
    taught = spec(*small, f"teacher={teacher}", f"unlabelled={text}", "unlabelled_format=lines")
    unlabelled = taught.datasets["unlabelled"].whole.train
    alone = [annotation["head"] for _, annotation in Parser.load(teacher).annotations(unlabelled)]
    computed, compute = [], FrozenFeatures.compute
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(FrozenFeatures, "compute", lambda self, forms: computed.extend(forms) or compute(self, forms))
    assemble(taught, CPU)
    assert {Counter(map(tuple, computed))[tuple(sentence.forms)] for sentence in unlabelled} == {1}
    shared = teaching.labelled(unlabelled, teachers_of(taught.config), CPU, None)  # from the cache of labels
    assert [list(sentence.heads) for sentence in shared] == [list(map(int, heads)) for heads in alone]


def test_the_annotation_that_the_text_has_is_never_used(student, full, tmp_path):
    gold = full / "prose/train.conllu"
    wrong = {"upos": "X", "lemma": "x", "deprel": "dep", "feats": "A=B"}
    changed = (s.with_columns({key: [value] * len(s) for key, value in wrong.items()}) for s in read(gold))
    (tmp_path / "other").write_text("".join(changed))
    names = {spec(*student, "unlabelled_format=null", f"unlabelled={path}").name for path in (gold, tmp_path / "other")}
    assert len(names) == 1


def test_teachers_make_an_ensemble_and_name_the_run(student, source_model, typeset_pairing, tmp_path):
    (second,) = sweep(tmp_path, *typeset_pairing, "predict=all", "method=stl_small")
    both = spec(*student, f"teacher=[{source_model},{second}]")
    assert len({both.name, spec(*student).name, spec(*student, "unlabelled_size=50").name}) == 3
    text, teachers = both.datasets["unlabelled"].whole.train, teachers_of(both.config)
    together, alone = ([s.heads for s in teaching.labelled(text, some, CPU, None)] for some in (teachers, teachers[:1]))
    assert (
        together == [tuple(tree.heads) for tree in trees_of(Parser.load(source_model, others=[second]), text)] != alone
    )


def test_self_training_with_gold_tags(trained, files, tmp_path):
    sweep(tmp_path, *TINY, f"teacher={trained}", f"unlabelled={files['chat', 'train']}", "method=stl_large")
    assert [list(run.scores) for run in find_runs(tmp_path).runs] == [["chat"], ["prose"]]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("teacher=null", "without a teacher"),
        ("teacher=[]", "teacher must be"),
        ("teacher=nowhere", "teacher: There is no saved model"),
        ("unlabelled=nowhere", "is not a file"),
        ("teacher={trained} unlabelled_format=text", "needs XPOS tags"),
        ("unlabelled={full}/chat/dev.conllu unlabelled_format=null", "none is left"),
    ],
)
def test_mistakes_are_named_before_training(extra, message, student, trained, full):
    with pytest.raises(TreeshiftError, match=message):
        spec(*student, *extra.format(trained=trained, full=full).split())
