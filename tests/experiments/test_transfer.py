"""The data of the benchmark on 300 tweets."""

from argparse import Namespace

from support import spec

from treeshift.experiments.benchmarks import transfer
from treeshift.parser.reading import read


def test_every_unseen_tweet_is_scored(full, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "treebank_file", lambda _, split: full / f"prose/{split}.conllu")
    trial = transfer.Trial(Namespace(keep=tmp_path, isdt=full / "chat"))
    (tweets,) = spec(*trial.common, "method=stl_small").parts
    assert len(tweets.test) == len(read(tmp_path / "transfer/test.conllu")) > max(150, trial.official_size)
