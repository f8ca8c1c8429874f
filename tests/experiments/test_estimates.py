"""What `plan` and `adapt` expect a run to cost."""

import json

import pytest
from support import spec

from treeshift.experiments.runs import estimates


def test_features_cost_by_the_encoders_own_size(tmp_path):
    seconds = []
    for name, sizes in (("base", (12, 768, 250)), ("large", (24, 1024, 250)), ("unknown", ())):
        (tmp_path / name).mkdir()
        config = dict(zip(("num_hidden_layers", "hidden_size", "vocab_size"), sizes))
        (tmp_path / name / "config.json").write_text(json.dumps(config))
        run = spec("pairing=sample", "recipe=accurate", f"embedding.model={tmp_path / name}")
        seconds.append(estimates.feature_seconds([run], 1e11))
    assert seconds[1] / seconds[0] == pytest.approx(2 * (4 / 3) ** 2) and seconds[2] == seconds[0]


def test_a_tuned_model_is_as_large_as_its_vocabulary_and_its_layers(tmp_path):
    (tmp_path / "config.json").write_text('{"num_hidden_layers": 12, "hidden_size": 768, "vocab_size": 250002}')
    run = spec("pairing=sample", "method=stl_small", "recipe=tuned", f"embedding.model={tmp_path}")
    assert estimates.disk_bytes(run, with_model=True) == pytest.approx(1.05e9, rel=0.05)  # as XLM-R base's is
