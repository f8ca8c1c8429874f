"""What `compare` and the rankings rest on, and a sampler's mistake."""

import json
import re

import numpy as np
import pytest
import torch
from support import QUICK, TINY, sentences, spec, sweep, treeshift

from treeshift.analysis.stats.similarity import rank
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.errors import SettingsError
from treeshift.parser.training.sampling import Shuffled


def test_compare_resamples_documents_or_says_that_it_has_none(files, tmp_path):
    (tmp_path / "plain").write_text(re.sub("# newdoc.*\n", "", files["prose", "train"].read_text()))
    outcomes = []
    for path in (files["prose", "train"], tmp_path / "plain"):
        settings = ["pairing=custom", "method=stl_small", f"pairing.small.file={path}", *QUICK, "max_updates=2"]
        runs = [sweep(tmp_path, *settings, f"seed={seed}")[0] for seed in (1, 2)]
        done = treeshift("compare", *runs, "--by", "document", "--json")
        assert treeshift("compare", *runs, "--json").stdout == done.stdout  # the default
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


def test_a_batch_outside_the_pool_names_its_sampler():
    class Straying(Shuffled):
        def epoch(self, pool, epoch):
            yield np.array([0, len(pool.tasks)])

    trainer, _ = assemble(spec(*TINY), torch.device("cpu"))
    trainer.sampler = Straying()
    with pytest.raises(SettingsError, match="Straying yielded a batch that is not"):
        next(trainer.train())
