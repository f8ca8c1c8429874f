"""Every preset trains and draws, on synthetic files that stand in for the papers' treebanks."""

import re

import pytest
from support import NETWORK, ROOT, result, sentences, sweep

from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.records.tidy import cells_of
from treeshift.analysis.views.artifacts import Options
from treeshift.analysis.views.figures import artifacts_of, styled
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS

GENRES = {"ewt": "answers email newsgroup reviews weblog", "gum": "conversation fiction interview vlog whow"}
# Presets, what thins their long axes, and what they must draw.
SWEEPS = [
    ("figure2,figure3,figure4,figure8,table3", "size=10,full", {"sizes", "pairs", "best"}),
    ("figure5,figure6,figure7,table4", "w=0.05,0.95", {"weights", "tradeoff", "joint"}),
    ("methods,annotation,demo", "pairing=partut_twittiro", {"gains", "methods", "moving"}),
    ("striebel2024,leakage", "domain=email,whow fold=0 mu=0.1,0.35 pairing.sentences=40", {"mu", "mu-scores"}),
]


def text_of(chosen, name):
    """Documents of two sentences, whose ids start with `name`."""
    return "".join(
        f"# newdoc id = {name}-{n}\n" * (n % 2 == 0)
        + f"# sent_id = {name}-{n}\n"
        + re.sub(r"(?m)^#.*\n", "", s.text).strip()
        + "\n\n"
        for n, s in enumerate(chosen)
    )


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("stand-ins"), iter(sentences("prose", "train"))

    def fresh(count, name):
        return text_of([next(source) for _ in range(count)], name)

    for key, entry in CATALOGUE.items():
        place = folder / f"ud-treebanks-v{entry.release}" / entry.repository
        place.mkdir(parents=True)
        for split, count in zip(SPLITS, (32, 4, 4)):
            names = GENRES.get(key, key).split()
            (place / entry.file_name(split)).write_text("".join(fresh(count, f"{name}-{split}") for name in names))
    (folder / "tweeDe.conllu").write_text(text_of(sentences("prose", "train")[:1160], "tweede"))
    return folder


def test_no_preset_is_left_out():
    listed = {name for presets, _, _ in SWEEPS for name in presets.split(",")}
    assert listed == {path.stem for path in ROOT.glob("conf/experiment/*.yaml")}


@pytest.mark.parametrize(("presets", "thinning", "kinds"), SWEEPS, ids=[presets for presets, _, _ in SWEEPS])
def test_presets_train_and_draw(presets, thinning, kinds, stand_ins, tiny_bert, tmp_path):
    small = [*NETWORK, "max_updates=2", "seed=10", "threads=1", "device=cpu", f"pairing.bert={tiny_bert}"]
    small += ["pairing.small_train_cap=20"] * ("striebel" not in presets)
    runs = sweep(tmp_path, f"+experiment={presets}", *thinning.split(), *small, f"data_dir={stand_ins}")
    assert {result(run)["cost"]["updates"] for run in runs} == {2}
    with styled():
        assert kinds <= {found.kind for found in artifacts_of(cells_of(find_runs(tmp_path).runs), Options())}
