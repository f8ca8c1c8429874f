import pytest
from support import ROOT, assert_plans, command, plan, spec

from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.experiments.config.sizing import sized
from treeshift.parser.errors import TreeshiftError

OPTIONS = [
    f"{'+' * (path.parent.name == 'experiment')}{path.parent.name}={path.stem}"
    for path in sorted(ROOT.glob("conf/*/*.yaml"))
]


@pytest.mark.parametrize("option", OPTIONS)
def test_every_shipped_config_composes(option, custom, files, stand_ins, tiny_bert):
    needed = {
        "pairing=custom": custom,
        "pairing=domains": [f"+pairing.files.{name}={files[name, 'dev']}" for name in ("chat", "prose")]
        + ["domain=chat"],
    }
    assert_plans([*needed.get(option, []), option], stand_ins, tiny_bert)


@pytest.mark.parametrize(
    ("overrides", "runs"),
    [
        ("loss_weight=grid", 21),
        ("sampling_weight=grid seeds=paper", 63),
        ("seeds=paper seed=30", 1),
        ("seeds=paper cluster=slurm hydra.launcher.partition=long", 3),
        ("w=1,1.0,0.35,0.35000000000000003", 2),
        ("method=stl_large,stl_small,mtl_shared w=0.1,0.9 size=50,100", 2 + 1 + 4),
        ("method=stl_small,pooled mu=0.1,0.9", 3),
        ("size=full,1200,5000", 1),
        ("+experiment=figure6 size=50,100", 2 * 19 * 3),
        ("+experiment=figure6,figure3 size=50 embedding=word_pos seed=1", 19 + 4),
        ("+experiment=methods seed=1", 23),
        ("+experiment=figure6 loss_weight=grid size=50 seed=1", 21),
        ("sampling_weight=ramp mu=null,0.6", 1),
    ],
)
def test_grids_come_to_their_distinct_runs(overrides, runs):
    found = plan(*overrides.split(), "pairing=sample", multirun=True)
    assert not found.problems and sum(planned.trains for planned in found.runs) == runs


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("mu=35", "use mu=0.35"),
        ("w=-1 size=4k recipe.dropout=1", "recipe.dropout must be(.|\n)*w must be(.|\n)*size must be"),
        ("predict.outputs=[trees,colour]", "predict.outputs must start with trees, and may add .*; got colour"),
        ("w=0.5,high", "w=high"),
        ("seeed=1,2", "Did you mean seed"),
        ("+colour=red", "no setting 'colour'"),
        ("method=mtl_shared mu=1", "would leave a head"),
        ("method=finetune,pooled mu=0.3", "has its own sampler"),
        ("w=0.7 mu=0.3 task_schedule=proportional", "task_schedule has no effect"),
        ("method=pooled w=0.3", "w has no effect on method=pooled"),
        ("loss_weight=dwa w=0.3", "w has no effect"),
        ("loss_weight=dwa loss_weight.temperature=0", "temperature must be above 0"),
        ("sampling_weight=rounds", "no effect without mu"),
        ("mu=0.3 +sampling_weight.speed=2", "unexpected keyword argument 'speed'"),
        ("method.shared_mlp=false", "Choose a method"),
        ("recipe.by_size.words=1000", "lists of numbers"),
        ("+experiment=[figure5,figure6]", "leave out the brackets"),
        ("mu=0.5 sampling_weight.mu=0.3", "mu has no effect"),
        ("method=pooled +task_schedule.temperature=2", "task_schedule has no effect"),
        ("fold=3", "fold has no effect"),
        ("method=best", "Could not find 'method/best'"),
        ("hydra.sweep.dir=elsewhere", "out_dir=FOLDER"),
        ("loss_weight.weights={prose:1}", "a weight to each of prose, chat"),
    ],
)
def test_bad_settings_are_refused_by_key(overrides, message):
    with pytest.raises(TreeshiftError, match=message):
        spec("pairing=sample", *overrides.split())


@pytest.mark.parametrize("override", ["w=2", "w=high", "seeed=1", "method=best", "w=(", "device=cuda:99", "nonsense"])
def test_the_command_refuses_without_a_traceback_or_a_directory(override, tmp_path):
    assert command("treeshift-train", "pairing=sample", override, cwd=tmp_path, fails=True).stderr.strip()
    assert not list(tmp_path.iterdir())


def test_settings_without_effect_are_announced():
    notices = "\n".join(
        plan("pairing=sample", "method=stl_small", "w=0.1,0.2", "small_size=9999", "recipe.char_dim=5").notices
    )
    for part in ("w has no effect on method=stl_small", "using full", "recipe.char_dim has no effect"):
        assert part in notices


@pytest.mark.parametrize(
    ("overrides", "method"), [([], "mtl_shared"), (["mu=0"], "pooled"), (["sampling_weight=ramp"], "pooled")]
)
def test_the_default_method(overrides, method):
    assert spec("pairing=sample", *overrides).choices.method.name == method


def test_the_name_follows_what_changes_the_result_and_nothing_else(custom, files, tmp_path):
    name = spec(*custom).name
    copy = tmp_path / "copy.conllu"
    copy.write_bytes(files["chat", "train"].read_bytes().replace(b"\n", b"\r\n"))
    assert spec(*custom, f"pairing.small.train={copy}", "threads=3", "out_dir=x", "save_model=true").name == name
    copy.write_text(files["chat", "train"].read_text().replace("nsubj", "csubj", 1))
    other = {"fp32": "bf16", "bf16": "fp32"}[spec(*custom).settings["precision"]]
    changes = [f"pairing.small.train={copy}", "seed=0", f"precision={other}", "recipe.clip=1", "max_updates=5", "w=0.5"]
    assert len({name, *(spec(*custom, change).name for change in changes)}) == 1 + len(changes)
    alone = [*custom, "method=stl_small"]
    assert spec(*alone).name == spec(*alone, f"pairing.large.train={copy}").name


def test_names_tell_a_schedule_from_a_weighting():
    assert "-fast-proportional-seed" in spec("pairing=sample", "loss_weight=proportional").name
    assert "-fast-proportional_schedule-seed" in spec("pairing=sample", "task_schedule=proportional").name


def test_the_first_papers_recipe():
    import torch

    from treeshift.experiments.runs.assembly import assemble

    trainer, _ = assemble(spec("pairing=sample", "recipe=dakota2021", "method=stl_large"), torch.device("cpu"))
    network, settings = trainer.network, trainer.settings
    assert [tuple(layer.lstm.weight_ih_l0.shape) for layer in network.encoder.lstm.layers] == [
        (1600, 400),
        *[(1600, 800)] * 2,
    ]
    (head,) = network.predictors["trees"].heads
    assert head.arc.shape == (501, 500) and head.label.shape[::2] == (101, 101)
    assert (settings.evaluate_every, settings.patience, settings.max_updates) == (32, 50 * 32, None)
    assert trainer.rates(5001)["main"] == pytest.approx(1.5e-3)


def test_sizes_are_interpolated_unless_given():
    table = {"words": [100, 10_000], "epochs": [30, 10], "lstm_hidden": [64, 128], "lr": [0.1, 0.3]}
    given = {"arc_dim": 8, "label_dim": 8, "dropout": 0, "mlp_dropout": 0, "batch_size": 9, "lr": 0.5}
    found = [sized(RecipeConfig(by_size=table, **given), words) for words in (1, 1000, 10**6)]
    assert [(r.epochs, r.lstm_hidden, r.lr) for r in found] == [(30, 64, 0.5), (20, 96, 0.5), (10, 128, 0.5)]


def test_layers_import_one_way():
    script = "import sys, {}; print([name for name in {} if name in sys.modules])"
    for modules, banned in (
        ("treeshift.analysis.views.report, treeshift.analysis.records.export, treeshift.experiments.train", ["torch"]),
        (
            "treeshift.parser.model, treeshift.parser.training.trainer",
            ["hydra", "treeshift.experiments", "treeshift.analysis"],
        ),
    ):
        assert command("python", "-c", script.format(modules, banned)).stdout.strip() == "[]"


def test_fast_gives_a_tiny_treebank_hundreds_of_updates():
    tiny = spec("pairing=sample", "method=stl_small", "small_size=250")
    assert tiny.recipe.epochs * tiny.parts[0].words / tiny.recipe.batch_size > 200
