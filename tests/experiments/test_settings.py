"""Every setting acts, is announced or is refused; and a run's name follows exactly what it does."""

import random
import re
import zlib
from operator import attrgetter

import pytest
import torch
from support import NETWORK, TINY, plan, sentences, spec, sweep

from treeshift.conf.declarations import settings_of
from treeshift.conf.schema import Config
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.grid import Point
from treeshift.experiments.launch.planning import make_plan
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.errors import TreeshiftError

BRIEF = [*NETWORK, "recipe.char_dim=8", "recipe.batch_size=25", "recipe.epochs=2", "recipe.grafts=0.3", "device=cpu"]
BRIEF += ["recipe.warmup=0.4", "recipe.evaluations=null", "recipe.averaging=0.9", "precision=fp32"]
# For the keys that a small step would not suit. Keys that name data or components have tests of their own.
VALUES = {
    **{"recipe.init": "uniform", "recipe.head": "machamp", "recipe.arc_loss": "heads", "recipe.batching": "sentences"},
    **{"recipe.schedule": "slanted", "recipe.select_by": "las_subtypes", "recipe.clip": 1e-3, "recipe.eps": 0.1},
    **{
        "recipe.batch_size": 12,
        "recipe.averaging": 0,
        "recipe.evaluations": 1,
        "recipe.evaluate_every": 1,
        "recipe.grafts": 0.9,
    },
    **{"recipe.updates": 2, "max_updates": 2, "embedding.layers": 2, "embedding.pieces": 1, "embedding.tags": "upos"},
    **{"size": 7, "small_size": 5, "subset": "random", "precision": "bf16", "w": 0.3, "mu": 0.9, "fold": 1},
    **{"folds": "document", "folds_dir": "x", "domain": "x", "pairing.default_domain": "x", "pairing.comment": "x"},
    **{"pairing.pattern": "x", "pairing.keep": ["x"], "pairing.corpus": ["x"], "pairing.files": {"x": "x"}},
    **{"embedding.pooling": "first", "unlabelled_format": "text", "pairing.default_folds": "document"},
    **{"pairing.small_train_cap": 4, "pairing.small_eval_cap": 2, "pairing.sentences": 50, "pairing.discover": 2},
}
ELSEWHERE = re.compile(
    r"pairing\.(large|small)\.|pairing\.(extra|sources|bert)|embedding\.(model|transformer)|method\.(sampler|trains_on)"
    r"|recipe\.cpu_bf16|predict\.|recipe\.by_size|skip_bad|extra_roots|partial|drop_copies|init$|teacher|unlabelled$"
    r"|\w+\.brings"
)
KEYS = [each.key for each in settings_of(Config) if each.about.hashed and not ELSEWHERE.match(each.key)]


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("few"), ["pairing=custom", "size=8", "small_size=6"]
    draw = random.Random(0)
    for role, domain in (("large", "prose"), ("small", "chat")):
        for split, count in (("train", 12), ("dev", 3), ("test", 3)):
            chosen = sentences(domain, split)[:count]
            tags = ({column: draw.choices("AB", k=len(s)) for column in ("upos", "xpos")} for s in chosen)
            (folder / f"{role}-{split}").write_text("".join(s.with_columns(each) for s, each in zip(chosen, tags)))
            settings.append(f"pairing.{role}.{split}={folder / f'{role}-{split}'}")
    return settings


def behaviour(found):
    """What training does, and on what it is scored."""
    trainer, _ = assemble(found, torch.device("cpu"))
    history = [[value for key, value in row.items() if "seconds" not in key] for row in trainer.train()]
    weights = [zlib.crc32(t.numpy().tobytes()) for state in trainer.checkpoints.values() for t in state.values()]
    rules = trainer.average.span, trainer.settings.patience, trainer.settings.select_by
    return repr([history, weights, rules]), [target.part.evaluation for target in found.routes]


def test_the_recommended_method_trains_as_the_configuration_that_the_study_chose(few):
    def trained(*overrides):
        return behaviour(spec(*few, *BRIEF, "small_size=3", *overrides))  # under 30% of the sentences, as in the study

    recommended = trained("method=recommended")
    assert recommended == trained("method=domain_embedding", "mu=0.3")
    assert recommended != trained("method=domain_embedding", "mu=0.5")


def another(key, value):
    if key in VALUES or isinstance(value, bool):
        return VALUES.get(key, not value)
    return (value or 0.6) / 2 if isinstance(value, float) else (value or 0) + 1


def changed(plain, key, value):
    section, dot, name = key.partition(".")
    return plain | {section: plain[section] | {name: value} if dot else value}


@pytest.mark.parametrize(
    "kind",
    [
        "method=mtl_shared embedding=word_pos",
        "method=mtl_unshared embedding=word_char predict=all recipe=fast",
        "method=pooled embedding=word",
        "method=finetune embedding=word_pos_char",
        "method=domain_embedding embedding=word_pos",
        "method=stl_small embedding=word_pos_bert",
        "method=stl_large embedding=bert recipe.tuned_layers=1",
        "method=stl_small embedding=word_pos_bert recipe.tuned_layers=2",
    ],
)
def test_each_key_acts_and_renames_the_run_or_is_announced_or_is_refused(kind, few, tiny_bert):
    with open_session([*few, *BRIEF, f"pairing.bert={tiny_bert}", *kind.split()]) as session:
        (start,) = session.points()
    pairings, faults, acting = Pairings(downloads=False), [], 0

    def planned(point):
        found = make_plan([point], pairings, in_sweep=False)
        return found, next((each.spec for each in found.runs), None)

    base = planned(start)[1]
    usual = behaviour(base)
    for key in KEYS:
        now = getattr(base.recipe, key[7:]) if key.startswith("recipe.") else attrgetter(key)(base.config)
        found, other = planned(Point([f"{key}=?"], changed(start.config, key, another(key, now))))
        if other is None:
            assert found.problems or found.missing
            continue
        done = behaviour(other)
        announced = any(notice.startswith(f"{key} has no effect") for notice in found.notices)
        acting += done != usual
        if (done != usual) == announced:
            faults.append(f"{key} {'acts, but is said not to' if announced else 'silently does nothing'}")
        if (done[0] != usual[0]) and other.name == base.name:
            faults.append(f"{key} changes the result and not the run")
        if announced and other.name != base.name:
            faults.append(f"{key} does nothing, and would train again")
    assert not faults and acting > 20, "\n".join(faults)


def test_any_change_to_the_data_renames_the_run(few, tmp_path):
    draw, name = random.Random(0), spec(*few).name
    for setting in draw.choices(few[3:], k=15):
        key, _, path = setting.partition("=")
        rows = [line.split("\t") for line in open(path).read().split("\n")]  # noqa: PTH123, SIM115
        draw.choice([row for row in rows if len(row) > 1])[draw.choice([1, 2, 3, 4, 5, 7, 9])] += "x"
        (tmp_path / "changed").write_text("\n".join(map("\t".join, rows)))
        assert spec(*few, f"{key}={tmp_path / 'changed'}").name != name


@pytest.mark.parametrize(
    "overrides",
    ["recipe.frozen_updates=0,5", "method=pooled method.shared_mlp=true,false", "recipe.updates=5,9", "w=0.5,5e-1"],
)
def test_equivalent_settings_give_one_run(overrides):
    assert len(plan(*TINY, *overrides.split(), multirun=True).runs) == 1


def test_a_finished_run_counts_for_an_equivalent_one(tmp_path):
    sweep(tmp_path, *TINY)
    assert not plan(*TINY, "recipe.frozen_updates=5", f"out_dir={tmp_path}").pending


def test_two_ways_to_divide_a_corpus_are_two_runs(tmp_path):
    marks = (f"# a = {'xy'[n % 10 < 5]}\n# b = {'xy'[n % 2]}\n" for n in range(100))
    (tmp_path / "all").write_text("".join(f"{mark}{s.text}\n\n" for mark, s in zip(marks, sentences())))
    settings = ["pairing=domains", f"pairing.corpus=[{tmp_path / 'all'}]", "domain=x"]
    assert spec(*settings, "pairing.comment=a").name != spec(*settings, "pairing.comment=b").name


def test_extra_treebanks_in_either_order_are_one_run(few, files):
    extras = [f"+pairing.extra.{name}.file={files[domain, 'dev']}" for name, domain in (("b", "chat"), ("a", "prose"))]
    first, second = (
        spec(*few, *BRIEF, "recipe.epochs=1", "recipe.batch_size=500", *order) for order in (extras, extras[::-1])
    )
    assert first.name == second.name and behaviour(first) == behaviour(second)


def test_values_by_size_are_checked_like_their_keys():
    with pytest.raises(TreeshiftError, match=r"recipe\.by_size\.dropout must be at least 0 and below 1"):
        spec("pairing=sample", "recipe.by_size.dropout=[0,0,2,0]")


def test_the_learned_uncertainties_have_no_weight_decay():
    trainer, _ = assemble(spec(*TINY, "loss_weight=uncertainty"), torch.device("cpu"))
    sigma, weight = next(trainer.weighting.parameters()), trainer.network.predictors["trees"].heads[0].arc
    for parameter in (sigma, weight):
        parameter.detach().fill_(1)
        parameter.grad = torch.zeros_like(parameter)
    trainer.optimizer.step({"main": 1.0, "words": 1.0})
    assert sigma == 1 and weight.max() < 1
