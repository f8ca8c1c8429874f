from collections import Counter

import pytest
from support import QUICK, plan, result, rows, spec, sweep

from treeshift.experiments.data.duplicates import wording
from treeshift.parser.errors import TreeshiftError


@pytest.fixture(scope="module")
def own(files):
    """Three domains, by a pattern on the sentence ids."""
    corpus = ",".join(str(files[key]) for key in (("prose", "dev"), ("prose", "test"), ("chat", "train")))
    return ["pairing=domains", f"pairing.corpus=[{corpus}]", "pairing.pattern=^([a-z]+-[a-z]+)", "domain=chat-train"]


@pytest.fixture(params=["own", "ewt_gum"])
def pairing(request):
    if request.param == "own":
        return request.getfixturevalue("own")
    return ["pairing=ewt_gum", "domain=conversation", f"data_dir={request.getfixturevalue('ud')}"]


def targets(*overrides):
    found = plan(*overrides, "fold=range(10)")
    found.require_sound()
    return [planned.spec for planned in found.runs]


def ids(sentences):
    return {sentence.comment("sent_id") for sentence in sentences}


def documents(sentences):
    return {identifier.rpartition("-")[0] for identifier in ids(sentences)}


def test_sentence_folds_are_disjoint_complete_and_blind_to_the_training_seed(pairing):
    specs = targets(*pairing, "folds=sentence", "drop_copies=false", "seed=1,2")
    parts = [each.targets[0].part for each in specs if each.config.seed == 1]
    assert [part.evaluation for part in parts] == [s.targets[0].part.evaluation for s in specs if s.config.seed == 2]
    everything = set().union(*(ids(part.test) for part in parts))
    for number, part in enumerate(parts):
        assert len(part.train) == 8 * len(part.dev) == 8 * len(part.test) == 0.8 * len(everything)
        assert ids(part.train + part.dev + part.test) == everything
        assert ids(part.dev) == ids(parts[number - 1].test)


def test_document_folds_share_no_document_and_no_sentence_with_training(pairing):
    tested = []
    for each in targets(*pairing, "folds=document"):
        part, seen = each.targets[0].part, {wording(s) for other in each.parts for s in other.train}
        groups = [documents(split) for split in (part.train, part.dev, part.test)]
        assert sum(map(len, groups)) == len(set.union(*groups))
        assert not seen & set(map(wording, part.dev + part.test))
        tested += ids(part.test)
    domains = [
        part.train + part.dev + part.test for part in spec(*pairing, "folds=sentence", "drop_copies=false").parts
    ]
    times = Counter(wording(sentence) for domain in domains for sentence in domain)
    assert sorted(tested) == sorted(ids(sentence for sentence in domains[-1] if times[wording(sentence)] == 1))


def test_a_leak_keeps_the_test_set_and_the_training_size(pairing):
    for sealed, leaky in zip(*(targets(*pairing, "folds=document", f"leak={leak}") for leak in ("false", "true"))):
        before, after = sealed.targets[0].part, leaky.targets[0].part
        assert before.evaluation == after.evaluation and len(before.train) == len(after.train)
        assert documents(after.test) & documents(after.train) and not ids(after.test) & ids(after.train)


def test_the_authors_folds_follow_their_lists(ud):
    lists = ud.parent / "published" / "striebel2024_folds"
    if not lists.is_dir():
        pytest.skip("needs the authors' fold lists")
    found = spec("pairing=ewt_gum", f"data_dir={ud}", f"folds_dir={lists}", "domain=answers")
    listed = (lists / "answer.txt").read_text().split()
    assert ids(found.targets[0].part.test) == set(listed[:100]) and ids(found.targets[0].part.dev) == set(listed[900:])
    assert [len(part.train) for part in found.parts] == [800] * 10


def test_a_wrong_id_in_a_fold_list_is_named(own, tmp_path):
    (tmp_path / "chat-train.txt").write_text("chat-train0-0\r\nnonsense\r\n")
    with pytest.raises(TreeshiftError, match=r"chat-train\.txt, line 2: 'nonsense'"):
        spec(*own, f"folds_dir={tmp_path}")


def test_domains_can_be_files_and_size_counts_the_others(files):
    named = [f"+pairing.files.{name}={files[key]}" for name, key in zip("abc", files)]
    found = spec("pairing=domains", *named, "domain=b", "size=60", "folds=sentence")
    assert {part.name: len(part.train) for part in found.parts} == {"a": 30, "c": 30, "b": 80}


def test_mu_is_drawn_and_recorded(own, tmp_path):
    (run,) = sweep(tmp_path, *own, *QUICK, "mu=0.8", "max_updates=40")
    history, outcome = rows(run / "history.csv"), result(run)
    assert sum(float(row["in_domain_share"]) for row in history) / len(history) == pytest.approx(0.8, abs=0.06)
    assert list(outcome["scores"]) == ["chat-train"] and outcome["cost"]["sentences"] == int(history[-1]["sentences"])
    best = max(history, key=lambda row: float(row["dev_las/chat-train"]))
    assert outcome["targets"]["chat-train"]["sentences_to_best"] == int(best["sentences"])


def test_favouring_a_domain_leaves_the_target_out_of_training_and_selection(own, tmp_path):
    settings = [*own, *QUICK, "mu=0.9", "sampling_weight.favour=prose-test"]
    assert [part.name for part in spec(*settings).parts] == ["prose-dev", "prose-test"]
    (run,) = sweep(tmp_path, *settings)
    assert result(run)["targets"]["chat-train"]["selected_on"] == "prose-test"
    assert float(rows(run / "history.csv")[0]["in_domain_share"]) > 0.75


def test_w_works_on_domains(own, tmp_path):
    (run,) = sweep(tmp_path, *own, *QUICK, "w=0.7")
    assert list(result(run)["scores"]) == ["others", "chat-train"]


def test_discovered_groups_are_the_genres_and_mu_favours_the_nearest(files, tmp_path):
    mixed = files["prose", "dev"].read_text() + files["chat", "train"].read_text() + files["prose", "test"].read_text()
    (tmp_path / "mixed").write_text(mixed)
    settings = ["pairing=domains", f"pairing.corpus=[{tmp_path / 'mixed'}]", "pairing.discover=2", "domain=mine"]
    found = spec(*settings, f"+pairing.files.mine={files['chat', 'dev']}", "sampling_weight.favour=nearest", "mu=0.7")
    genres = {part.name: {s.comment("sent_id").partition("-")[0] for s in part.train} for part in found.parts}
    assert genres == {"group1": {"prose"}, "group2": {"chat"}} and found.in_domain == "group2"
