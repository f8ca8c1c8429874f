"""What would otherwise be wrong without a word."""

import json
import random
import re

import numpy as np
import pytest
import torch
from support import QUICK, TINY, sentences, spec, sweep, treeshift

from treeshift.analysis.stats.similarity import rank
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.errors import SettingsError
from treeshift.parser.reading import read
from treeshift.parser.training.sampling import Shuffled


@pytest.fixture
def altered(files, tmp_path):
    """Overrides for a small treebank in which a column's values went through a function."""

    def alter(column, change):
        for split in ("train", "dev", "test"):
            texts = (s.with_columns({column: list(map(change, s.column(column)))}) for s in read(files["chat", split]))
            (tmp_path / split).write_text("".join(texts))
        return [f"pairing.small.{split}={tmp_path / split}" for split in ("train", "dev", "test")]

    return alter


def test_a_sparse_xpos_column_gives_way_to_upos(custom, altered):
    draw = random.Random(0)
    found = spec(*custom, *altered("xpos", lambda tag: tag if draw.random() < 0.33 else "_"))
    assert found.tag_column == "upos" and re.search(r"only \d\d% of the words have an XPOS", "".join(found.notices))


def test_another_tag_set_earns_a_warning_in_training_and_in_parsing(custom, altered, trained, files, tmp_path):
    assert "embedding.tags=upos" in "".join(spec(*custom, *altered("xpos", str.lower), "method=stl_large").notices)
    assert "100% of the XPOS tags are new" in treeshift("parse", trained, tmp_path / "dev").stderr
    assert not spec(*custom).notices and not treeshift("parse", trained, files["chat", "dev"]).stderr


def test_labels_that_las_cannot_tell_apart_can_choose_the_checkpoint(custom, altered):
    settings = [*custom, *QUICK, *altered("deprel", lambda label: f"comp:{label}" if "ob" in label else label)]
    assert "recipe.select_by=las_subtypes" in "".join(spec(*settings).notices)
    trainer, _ = assemble(spec(*settings, "method=stl_small", "recipe.select_by=las_subtypes"), torch.device("cpu"))
    history = list(trainer.train())
    best = {name: max(row[f"dev_{name}/small"] for row in history) for name in ("las", "las_subtypes")}
    assert trainer.progress.best["small"].score == best["las_subtypes"] < best["las"]


def test_compare_resamples_documents_or_says_that_it_has_none(files, tmp_path):
    (tmp_path / "plain").write_text(re.sub("# newdoc.*\n", "", files["prose", "train"].read_text()))
    outcomes = []
    for path in (files["prose", "train"], tmp_path / "plain"):
        settings = ["pairing=custom", "method=stl_small", f"pairing.small.file={path}", *QUICK, "max_updates=2"]
        runs = [sweep(tmp_path, *settings, f"seed={seed}")[0] for seed in (1, 2)]
        done = treeshift("compare", *runs, "--by", "document", "--json")
        found = json.loads(done.stdout)["small"]
        outcomes.append((found["unit"], found["units"], "sentences are resampled" in done.stderr))
    assert outcomes == [("document", 12, False), ("sentence", 120, True)]


def test_compare_with_itself_is_zero_and_with_other_sentences_says_so(tmp_path):
    for seed in (1, 2):
        sweep(tmp_path / "a", *TINY, "method=stl_small", f"seed={seed}")
    assert "+0.00 [+0.00, +0.00]" in treeshift("compare", tmp_path / "a", tmp_path / "a").stdout
    sweep(tmp_path / "b", *TINY, "method=stl_small", "pairing.small_eval_cap=60")
    message = treeshift("compare", tmp_path / "a", tmp_path / "b", fails=True).stderr
    assert "(100 sentences" in message and "(60 sentences" in message


def test_likeness_does_not_depend_on_size():
    source = sentences("prose", "train")
    scores = dict(rank(sentences("prose", "dev"), {"few": source[:40], "many": source[40:]})[1])
    assert scores["few"] == pytest.approx(scores["many"], rel=0.3)


def test_a_batch_that_mixes_tasks_names_its_sampler():
    class Mixing(Shuffled):
        def epoch(self, pool, epoch):
            yield np.array([0, len(pool.tasks) - 1])

    trainer, _ = assemble(spec(*TINY), torch.device("cpu"))
    trainer.sampler = Mixing()
    with pytest.raises(SettingsError, match="Mixing yielded a batch that mixes tasks"):
        next(trainer.train())
