"""Every preset trains and draws, on synthetic files that stand in for the papers' treebanks."""

import pytest
from figures import conditions_in, made
from support import NETWORK, ROOT, result, sweep

# Presets, what thins their long axes, and what they must draw.
SWEEPS = [
    ("figure2,figure3,figure4,figure8,table3", "size=10,full", {"sizes", "pairs", "best"}),
    ("figure5,figure6,figure7,table4", "w=0.05,0.95", {"weights", "tradeoff", "joint"}),
    ("methods,annotation,demo", "pairing=partut_twittiro recipe.evaluate_every=1", {"gains", "methods", "moving"}),
    ("languages,combinations,convergence", "pairing=ssj_sst", {"weights", "methods"}),
    ("striebel2024,leakage", "domain=email,whow fold=0 mu=0.1,0.35 pairing.sentences=40", {"mu", "mu-scores"}),
]


def test_no_preset_is_left_out():
    listed = {name for presets, _, _ in SWEEPS for name in presets.split(",")}
    assert listed == {path.stem for path in ROOT.glob("conf/experiment/*.yaml")}


@pytest.mark.parametrize(("presets", "thinning", "kinds"), SWEEPS, ids=[presets for presets, _, _ in SWEEPS])
def test_presets_train_and_draw(presets, thinning, kinds, stand_ins, tiny_bert, tmp_path):
    small = [*NETWORK, "max_updates=2", "seed=10", "threads=1", "device=cpu", f"pairing.bert={tiny_bert}"]
    small += ["pairing.small_train_cap=20"] * ("striebel" not in presets)
    runs = sweep(tmp_path, f"+experiment={presets}", *thinning.split(), *small, f"data_dir={stand_ins}")
    assert {result(run)["cost"]["updates"] for run in runs} == {2}
    drawn = made(conditions_in(tmp_path))
    assert all(any(stem.startswith(f"{kind}-") for stem in drawn) for kind in kinds)
