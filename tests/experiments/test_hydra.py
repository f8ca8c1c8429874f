"""treeshift beside stock Hydra, and what it uses of Hydra's internals."""

import inspect
import itertools

import pytest
from hydra import compose
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher
from omegaconf import OmegaConf

from treeshift.experiments.config import hydra_internals as internals
from treeshift.experiments.launch.sweeper import open_session, typed_overrides


@pytest.mark.parametrize(
    "overrides",
    [
        "pairing=sample mu=0.1,0.7 recipe.lr=1e-3,0.2 embedding=word,word_pos_bert seed=0,1",
        "pairing=isdt_twittiro embedding=bert recipe=transformer pairing.bert=a,b "
        "pairing.small.name=x,'${seed}y' seed=range(1,3)",
        "w=0.1,null +pairing.extra.more.ud=gum,ewt loss_weight.weights={a:1},{b:2} ~task_schedule.name=equal",
    ],
)
def test_the_quick_expansion_gives_what_stock_hydra_does(overrides):
    with open_session(overrides.split()) as session:
        ours = {frozenset(point.overrides): point.config for point in session.points()}
        jobs = BasicSweeper.split_arguments(
            OverridesParser.create().parse_overrides(typed_overrides(session.master, "task")), None
        )
        theirs = {
            frozenset(job): OmegaConf.to_container(compose("config", job), resolve=True)
            for job in itertools.chain(*jobs)
        }
    assert len(theirs) >= 8 and ours == theirs


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        (
            internals.ConfigLoader.load_configuration,
            "config_name overrides run_mode from_shell validate_sweep_overrides",
        ),
        (internals.ConfigLoader.list_groups, "parent_name"),
        (internals.OverridesParser.parse_overrides, "overrides"),
        (internals.Override.sweep_string_iterator, ""),
        (internals.Plugins.register, "clazz"),
        (internals.Plugins.instantiate_launcher, "hydra_context task_function config"),
        (internals.Callbacks.__init__, "config"),
        (SlurmLauncher.__call__, "sweep_overrides job_dir_key job_num job_id singleton_state"),
    ],
)
def test_hydras_internals_take_what_we_pass(function, parameters):
    assert list(inspect.signature(function).parameters)[1:] == parameters.split()


def test_hydra_takes_plugins_from_the_package_that_we_imitate():
    assert internals.Plugins.is_in_toplevel_plugins_module(f"{internals.PLUGIN_MODULE}.Sweeper")
    assert not internals.Plugins.is_in_toplevel_plugins_module("treeshift.Sweeper")
