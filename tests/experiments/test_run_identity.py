"""A run is what was asked for, and the command that is printed for it gives that run."""

import html
import json
import random
import re
import shlex
import shutil
import sys
from unittest import mock

import pinned_0_2
import pytest
from support import ROOT, TINY, command, plan, result, rows, spec, sweep, treeshift

from treeshift.analysis import load_results
from treeshift.analysis.records.runs import find_runs
from treeshift.experiments.launch.app import job_config, launcher_overrides, task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.job import plan_of
from treeshift.experiments.runs.provenance import project_state
from treeshift.experiments.runs.repeating import command_of, overrides_of
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.plugins import user_code

SUBMIT = "treeshift.experiments.launch.session.run_on_slurm"
SAMPLER = """
from dataclasses import dataclass

from treeshift.parser.training.sampling import Sampler

from {name}_helpers import LEAST


@dataclass(frozen=True)
class Short(Sampler):
    share: float = 0.2
    limit: int | None = 50

    def epoch(self, pool, epoch):
        members = pool.lengths.argsort()[: max(LEAST, int(self.share * len(pool.lengths)))]
        yield from (members[batch] for batch in pool.batching.cut(pool.lengths[members], epoch.rng, None))
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder with a sampler. Returns the path of its module, and the overrides that choose it."""
    name = f"methods_{tmp_path.name}"
    (module := tmp_path / f"{name}.py").write_text(SAMPLER.format(name=name))
    (tmp_path / f"{name}_helpers.py").write_text("LEAST = 5\n")
    monkeypatch.syspath_prepend(tmp_path)
    return module, [*TINY, "sampling_weight.name=short", f"sampling_weight._target_={name}.Short"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def preset(folder, name, text, group="experiment"):
    (folder / group).mkdir(parents=True, exist_ok=True)
    (folder / group / f"{name}.yaml").write_text(text)


def configs(*overrides, config_dir=None):
    with open_session(overrides, config_dir=config_dir) as session:
        return [point.config for point in session.points()]


def test_editing_a_samplers_code_makes_a_new_run_and_editing_its_comments_does_not(project, tmp_path):
    module, overrides = project
    (first,) = sweep(tmp_path / "runs", *overrides)
    edit(
        module,
        "    def epoch(self, pool, epoch):",
        '    # Short ones.\n    def epoch(self,\n pool, epoch):\n        "Doc."',
    )
    assert sweep(tmp_path / "runs", *overrides) == [first]
    edit(module, "pool.lengths.argsort()", "(-pool.lengths).argsort()")
    (second,) = sweep(tmp_path / "runs", *overrides)
    assert result(second)["cost"]["sentences"] < result(first)["cost"]["sentences"]
    assert "(-pool.lengths)" in (second / "code" / module.name).read_text()
    edit(module.with_name(f"{module.stem}_helpers.py"), "5", "6")
    assert spec(*overrides).name not in (first.name, second.name)
    assert len(set(load_results(tmp_path / "runs")["run"])) == 2


def test_the_identity_holds_every_effective_argument(project):
    module, overrides = project
    before = spec(*overrides)
    assert before.settings["sampling_weight"]["share"] == 0.2
    assert spec(*overrides, "+sampling_weight.share=0.2").name == before.name
    assert spec(*overrides, "+sampling_weight.limit=null").name != before.name
    edit(module, "0.2", "0.9")
    after = spec(*overrides, "+sampling_weight.share=0.9")
    assert after.settings["sampling_weight"]["share"] == 0.9
    assert after.name != before.name


def test_the_digest_of_code_is_the_same_in_every_version_of_python():
    text = "class A(B):\n    def f(self, x=1, *, y):\n        return [f'{x!r:>{y}} a' for x in (1, None) if not x]\n"
    assert user_code.digest_of({"m": user_code.ModuleSource("m.py", text)}) == "376b3581bdf3"


def test_a_run_of_0_2_with_a_users_sampler_opens_and_is_trained_again(monkeypatch):
    monkeypatch.syspath_prepend(pinned_0_2.FOLDER / "project")
    runs = pinned_0_2.FOLDER / "runs"
    with open_session([*pinned_0_2.OWN_SAMPLER, f"out_dir={runs}"], config_dir=runs.parent / "project/conf") as session:
        assert len(session.plan().pending) == 1
    assert "short_first sampler" in set(load_results(runs)["variant"])


def test_a_queued_job_trains_the_config_and_the_code_of_its_launch(project, tmp_path):
    module, overrides = project
    preset(tmp_path / "conf", "mine", "# @package _global_\nrecipe: {dropout: 0.05}\n")
    launch = [*overrides, "+experiment=mine", "cluster=slurm", f"out_dir={tmp_path / 'runs'}"]
    with open_session(launch, config_dir=tmp_path / "conf", task=task) as session:
        with mock.patch(SUBMIT) as submit:
            session.run()
        (job,) = submit.call_args.args[0]
        job.save()
        shutil.rmtree(tmp_path / "conf")
        edit(module, "yield from", "raise RuntimeError; yield from")
        assert job_config(session.master, launcher_overrides(job)).recipe.dropout == 0.05
    node = "from pathlib import Path; from treeshift.experiments.runs import job as j; import sys\n"
    node += "print(j.run_job(j.Job.load(Path(sys.argv[1])), j.Pairings(downloads=False)).state)"
    assert command(sys.executable, "-c", node, job.directory).stdout == "done\n"
    assert result(job.directory)["recipe"]["dropout"] == 0.05


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("w=range(0,1.1,0.1)", [n / 10 for n in range(11)]),
        ("w=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("w=sort(range(0.1,0.8,0.3),reverse=true)", [0.7, 0.4, 0.1]),
        ("size=sort(range(1000,100,-400))", [200, 600, 1000]),
        ("size=sort(300,100,200)", [100, 200, 300]),
    ],
)
def test_ranges_hold_the_values_that_they_say(override, values):
    assert [config[override.partition("=")[0]] for config in configs(override)] == values


@pytest.mark.parametrize(
    ("group", "text"),
    [
        ("pairing", "name: mine\nsmall: {ud: twittiro, release: 2.10}\n"),
        ("experiment", "# @package _global_\nhydra: {sweeper: {params: {pairing.small.release: 2.10}}}\n"),
        ("experiment", "# @package _global_\npairing: {small: {name: 2024_01}}\n"),
    ],
)
def test_a_name_that_yaml_reads_as_another_number_is_refused(group, text, tmp_path):
    preset(tmp_path, "mine", text, group)
    with pytest.raises(TreeshiftError, match=r"mine.yaml, line 2.*Quote it"):
        configs(f"{'+' * (group == 'experiment')}{group}=mine", config_dir=tmp_path)


def test_a_list_of_releases_in_a_preset_stays_text(tmp_path):
    preset(tmp_path, "a", "# @package _global_\nhydra:\n sweeper:\n  params:\n   pairing.small.release: 2.10,2.12\n")
    found = configs("+experiment=a", config_dir=tmp_path)
    assert [config["pairing"]["small"]["release"] for config in found] == ["2.10", "2.12"]


def test_swept_presets_bring_their_cluster_or_are_refused(tmp_path):
    for name, seed in (("a", 1), ("b", 2)):
        preset(tmp_path, name, f"# @package _global_\ndefaults:\n- override /cluster: slurm\nseed: {seed}\n")
    preset(tmp_path, "here", "# @package _global_\nseed: 3\n")
    launch = [*TINY, f"out_dir={tmp_path}"]
    with (
        open_session([*launch, "+experiment=a,b"], config_dir=tmp_path, task=task) as session,
        mock.patch(SUBMIT) as submit,
    ):
        session.run()
    assert [job.config["seed"] for job in submit.call_args.args[0]] == [1, 2]
    with pytest.raises(TreeshiftError, match="one command has one launcher"):
        configs(*launch, "+experiment=here,a", config_dir=tmp_path)


def test_an_argument_goes_to_the_swept_options_that_have_it():
    both = configs("task_schedule=temperature,proportional", "task_schedule.temperature=3")
    assert [config["task_schedule"]["temperature"] for config in both] == [3, 3]
    found = plan(*TINY, "loss_weight=lbtw,dwa", "loss_weight.temperature=3")
    assert [run.spec.settings["loss_weight"].get("temperature") for run in found.runs] == [None, 3]
    assert any("no effect with loss_weight=lbtw" in notice for notice in found.notices)
    with pytest.raises(TreeshiftError, match="no setting"):
        configs("loss_weight=lbtw,dwa", "loss_weight.temprature=3")


def test_a_value_joins_the_grids_that_sweep_its_key():
    found = configs("+experiment=methods", "mu=0.2,0.5,0.8", "seed=1")
    assert [(c["method"]["name"], c["mu"]) for c in found if c["mu"]] == [("pooled", mu) for mu in (0.2, 0.5, 0.8)]
    assert len(found) == len(configs("+experiment=methods", "seed=1")) - 2


def test_a_name_that_ends_in_a_digit_is_set_apart_from_the_size():
    assert spec(*TINY, "pairing.large.name=rrt400").name.startswith("rrt400_80+chat40-")


def test_two_runs_with_one_name_are_both_kept(trained, tmp_path):
    (other,) = sweep(tmp_path / "other", *TINY, "max_updates=120", "w=0.4")
    record = result(other) | {key: result(trained)[key] for key in ("name", "settings")}
    del record["checksum"]
    (other / "result.json").write_text(json.dumps(record))
    copy = shutil.copytree(trained, tmp_path / "copy" / trained.name)
    assert len(set(load_results([trained, other, copy])["run"])) == 2
    for folder in (trained, other, other, trained):
        treeshift("export", folder, "-o", tmp_path / "export")
    scores = {round(float(row["las"]), 2) for row in rows(tmp_path / "export" / "scores.csv")}
    assert scores == {round(las, 2) for las in load_results([trained, other])["las"]}
    assert all(run.sentences("chat", "test") for run in find_runs(tmp_path / "export").runs)


CHOICES = {
    "+experiment": ["demo", "annotation", "methods", "mine"],
    "method": ["stl_small", "stl_large", "pooled", "mtl_unshared", "finetune", "domain_embedding", "recommended"],
    "recipe": ["fast", "dakota2021", "swift", "own"],
    "embedding": ["word", "word_pos", "word_char"],
    "loss_weight": ["dwa", "lbtw", "uncertainty"],
    "task_schedule": ["temperature", "proportional"],
    "w": [0.25, 0.9],
    "size": [30, 75, "full"],
    "small_size": [20, 45],
    "subset": ["random"],
    "seed": [0, 3],
    "max_updates": [7, 30],
    "precision": ["fp32", "bf16"],
    "drop_copies": [False],
    "recipe.lr": [0.001, 0.03],
    "recipe.epochs": [2, 5],
    "recipe.dropout": [0, 0.4],
    "recipe.select_by": ["las_subtypes"],
    "pairing.small_eval_cap": [25],
    "pairing.small.name": ["my chat", "2024_01"],
}


def value_in(config, key):
    for name in key.split("."):
        config = config[name]
    return config["name"] if isinstance(config, dict) else config


@pytest.mark.parametrize("seed", range(12))
def test_each_run_has_the_settings_requested_and_its_command_gives_the_same_identity(seed, tmp_path, project):
    draw = random.Random(seed)
    preset(tmp_path, "mine", "# @package _global_\nrecipe: {clip: 2.5, by_size: {lr: [1, 2, 3, 4]}}\nmax_updates: 9\n")
    preset(tmp_path, "own", "defaults: [fast, _self_]\nname: own\nword_dim: 12\npatience: 3\n", "recipe")
    keys = draw.sample(sorted(CHOICES), 7)
    asked = {key: draw.sample(CHOICES[key], min(len(CHOICES[key]), 1 + (key in keys[:2]))) for key in keys}
    lines = ["pairing=sample", *(f"{key}={','.join(map(str, values))}" for key, values in asked.items())]
    if "method" not in asked and "+experiment" not in asked:
        lines += draw.choice([["mu=0.3"], ["sampling_weight=ramp"], project[1][-2:], []])
    with open_session(lines, config_dir=tmp_path) as session:
        points, found = session.points(), session.plan()
    asked.pop("+experiment", None)
    for key, values in asked.items():
        given = {value_in(point.config, key) for point in points}
        assert given - {None} == set(values), (lines, key)
    assert found.runs
    for planned in draw.sample(found.runs, min(3, len(found.runs))):
        launch = plan_of(planned.spec, planned.point.config, project_state()).launch
        repeated = plan(*overrides_of(planned.spec.settings, launch))
        assert planned.spec.name in [each.spec.name for each in repeated.runs], (lines, repeated.problems)


@pytest.mark.parametrize("exported", [False, True])
def test_the_reports_command_gives_the_winner_without_its_preset(exported, tmp_path):
    preset(tmp_path / "conf", "mine", "# @package _global_\nrecipe: {epochs: 2, dropout: 0.05}\n")
    launch = [*(line for line in TINY if "max_updates" not in line), "+experiment=mine", f"out_dir={tmp_path / 'runs'}"]
    with open_session(launch, config_dir=tmp_path / "conf", task=task) as session:
        (trained,) = session.run(sweep=False).runs
    treeshift("export", tmp_path / "runs", "-o", tmp_path / "export")
    treeshift("report", tmp_path / ("export" if exported else "runs"), "-o", tmp_path / "report.html")
    printed = re.search("<pre>treeshift-train (.*?)</pre>", (tmp_path / "report.html").read_text())[1]
    assert spec(*shlex.split(html.unescape(printed))).name == trained.spec.name
    assert spec(*shlex.split((trained.directory / "command.txt").read_text())[1:]).name == trained.spec.name


@pytest.mark.parametrize("folder", ["runs", "export"])
def test_the_commands_of_0_2s_runs_give_those_runs(folder):
    runs = [
        run
        for run in find_runs(pinned_0_2.FOLDER / folder).runs
        if re.search("-(fast|dakota2021)-[ws]e?[0e]", run.name)
    ]
    assert len(runs) == 4
    for run in runs:
        assert run.name in [each.spec.name for each in plan(*shlex.split(command_of(run))[1:]).runs]


def test_make_figures_refuses_a_folder_that_is_not_there():
    commands = command(shutil.which("make"), "-n", "figures", "RUNS=a-typo", cwd=ROOT).stdout
    assert "treeshift figures a-typo" in commands
    assert "is not a folder" in treeshift("figures", "a-typo", fails=True).stderr
