"""Hydra's documented command line and override grammar: each part works, or is refused by name."""

import io
import random
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from support import TINY, command, plan, result

from treeshift.experiments import train
from treeshift.experiments.launch.session import Session
from treeshift.parser.errors import TreeshiftError


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """`treeshift-train` up to its plan. Returns the runs' configs, what was printed, or the error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    (tmp_path / "my/seeds").mkdir(parents=True)
    (tmp_path / "my/mine.yaml").write_text("defaults: [config, _self_]\nseed: 77\n")
    (tmp_path / "my/seeds/odd.yaml").write_text("# @package _global_\nseed: 33\n")

    def launched(line):
        configs, printed = [], io.StringIO()

        def only_plan(session, *, sweep):
            (found := session.plan(sweep=sweep)).require_sound()
            configs.extend(planned.spec.config for planned in found.runs)

        monkeypatch.setattr(
            sys, "argv", ["treeshift-train", *["pairing=sample"] * (line != "--hydra-help"), *line.split()]
        )
        with mock.patch.object(Session, "run", only_plan), redirect_stdout(printed):
            try:
                train.main()
            except SystemExit as stop:
                if stop.code:
                    return stop.code
        return configs or printed.getvalue()

    return launched


@pytest.mark.parametrize(
    ("line", "seeds"),
    [
        ("--config-dir my --config-name mine", [77]),
        ("-cn mine -cp my", [77]),
        ("-cd my seeds=odd", [33]),
        ("hydra.searchpath=[file://my] seeds=odd", [33]),
        ("hydra.mode=RUN seed=1", [1]),
        ("--run ++seed=2", [2]),
        ("seed=1 --multirun w=0.5", [1]),
        ("hydra.mode=MULTIRUN seed=choice(1,2)", [1, 2]),
        ("-m seed=range(start=1,stop=6,step=2)", [1, 3, 5]),
        ("-m seed=sort(3,1,2,reverse=true)", [3, 2, 1]),
        ("-m seed=tag(log,choice(4,5))", [4, 5]),
        ("-m seed=int(choice(1.0,2.0))", [1, 2]),
        ("-m seed=shuffle(range(7,8))", [7]),
        ("-m method=glob(stl*)", [10, 10, 10]),
        ("-m method=glob(*,exclude=[auto,mtl*,stl*,d*,r*])", [10, 10]),
        ("seed='${oc.decode:${oc.env:NOPE,5}}'", [5]),
        ("recipe={epochs:3} seed=${recipe.epochs}", [3]),
        ("hydra.verbose=true hydra.job.chdir=false hydra/job_logging=disabled hydra.job.name=x", [10]),
    ],
)
def test_what_works(launch, line, seeds):
    found = launch(line)
    assert not isinstance(found, str) and [config.seed for config in found] == seeds, found


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--help", "trains dependency parsers"),
        ("--hydra-help", "--multirun"),
        ("--cfg job --resolve --package recipe", "word_dim: 100"),
        ("--cfg hydra", "sweeper"),
        ("--info defaults", "pairing/sample"),
        ("--shell-completion install=bash", None),
    ],
)
def test_what_prints(launch, line, expected):
    if expected is None:
        assert "complete" in command("treeshift-train", *line.split()).stdout
    else:
        assert expected in launch(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("+recipe.epoch=1", "Did you mean recipe.epochs"),
        ("recipe=null", "recipe must be one of"),
        ("~recipe", "recipe"),
        ("-m w=range(0,1,0)", "never ends"),
        ("out_dir=${oc.env:NOPE}", "NOPE"),
        ("-m w=interval(0,1)", "treeshift tune"),
        ("-m seed=range(10000) size=range(1,1001)", "limit of"),
        ("-m seed=range(1000000000000)", "limit of"),
        ("hydra.mode=RUN seed=1,2", "asks for one run"),
        ("hydra/sweeper=basic", "hydra/sweeper=basic is not supported"),
        ("--experimental-rerun x.pickle", "--experimental-rerun"),
        ("hydra.run.dir=x", "out_dir=FOLDER"),
        ("--config-name absent", "absent"),
        ("recipe@other=fast", "other"),
        ("+recipe@other=fast", "other"),
    ],
)
def test_what_is_refused_in_one_line(launch, line, expected):
    message = launch(line)
    assert expected in message and "\n" not in message


@pytest.mark.parametrize("text", ["1.10", "2024_01_15", "1e3", "true", "données,café"])
def test_paths_stay_as_typed(launch, text):
    assert [config.out_dir for config in launch(f"-m out_dir={text}")] == text.split(",")


def test_hydras_own_interpolations_resolve(launch):
    assert launch("out_dir=${hydra:runtime.cwd}/x")[0].out_dir == f"{Path.cwd()}/x"


def test_run_mode_trains(tmp_path):
    command("treeshift-train", *TINY, "hydra.mode=RUN", "out_dir=1.10", cwd=tmp_path)
    assert result(next((tmp_path / "1.10").iterdir()))["cost"]["updates"] == 20


def test_ctrl_c_while_importing_is_quiet():
    script = (
        "import builtins, treeshift.experiments.{0} as entry\n"
        "def stop(*_): raise KeyboardInterrupt\n"
        "builtins.__import__ = stop\n"
        "entry.main()"
    )
    for module in ("train", "cli"):
        done = command("python", "-c", script.format(module), fails=True)
        assert (done.returncode, done.stderr) == (130, "")


def test_fuzzed_overrides_plan_or_are_refused_in_plain_lines():
    draw, refused = random.Random(0), 0
    keys = "w seed size recipe recipe.lr recipe.by_size method pairing.small pairing.extra loss_weight.weights out_dir"
    keys += " predict.outputs method.sampler sampling_weight.mu embedding.model hydra.sweeper.grids pairing.small.name"
    texts = "0 1 -1 0.5 1e400 nan null true é [ ] { } : , ( ) ' \\ ${ ${w} ??? [1] {a:1} range(2) glob(*) fast"
    for _ in range(120):
        line = draw.choice(["", "", "", "+", "++", "~"]) + draw.choice(keys.split())
        line += "=" + "".join(draw.choices(texts.split(), k=draw.choice([1, 1, 2, 3])))
        try:
            plan("pairing=sample", line, multirun=True).require_sound()
        except TreeshiftError as error:
            refused += 1
            assert all(0 < len(each) < 400 for each in str(error).split("\n")), line
    assert 30 < refused < 118
