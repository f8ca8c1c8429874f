"""The contract that every shipped and example component keeps, and the mistakes that are caught before training."""

import json
import pickle
import sys
import textwrap
import uuid

import numpy as np
import pytest
import torch
from support import TINY, command, plan, result, rows, sentences, trees_of, treeshift

from treeshift.analysis import load_history, load_results
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.assembly import assemble
from treeshift.experiments.runs.job import Job, run_job
from treeshift.parser import Parser
from treeshift.parser.errors import ModelError, TreeshiftError
from treeshift.parser.network.batch import Batch
from treeshift.parser.reading import read

BRIEF = [*TINY, "recipe.evaluate_every=10"]
CPU = torch.device("cpu")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    treeshift("init", ".")
    return tmp_path


def planned(*overrides):
    with open_session([*BRIEF, *overrides], config_dir="conf") as session:
        found = session.plan(sweep=False)
    found.require_sound()
    return found.runs[0]


def train(*overrides, out_dir="runs"):
    with open_session([*BRIEF, f"out_dir={out_dir}", *overrides], config_dir="conf", task=task) as session:
        return session.run(sweep=False).runs[0].directory


def predictions(run):
    return (run / "predictions" / "chat-test.conllu").read_bytes()


def module(source):
    """Write a module of the user's, under a name that no other test has imported."""
    name = f"idea_{uuid.uuid4().hex[:8]}"
    header = "import random, torch\nfrom torch import nn\nfrom treeshift.parser.training.sampling import Sampler\n"
    header += "from treeshift.parser.training.weighting import Weighting\n"
    with open(f"{name}.py", "w") as file:  # noqa: PTH123
        file.write(header + textwrap.dedent(source))
    return name


class KilledError(BaseException):
    pass


@pytest.mark.parametrize(
    ("option", "argument", "value", "is_users"),
    [
        ("auxiliary=adversarial", "auxiliary.adversarial.hidden", 7, False),
        ("sampling_weight=similarity", "sampling_weight.temperature", 0.5, False),
        ("sampling_weight=cooldown", "sampling_weight.until", 0.7, False),
        ("w=0.7", "mu", 0.5, False),
        ("auxiliary=norm", "auxiliary.norm.weight", 2, True),
        ("encoder=convolution", "encoder.window", 5, True),
        ("sampling_weight=short_first", "sampling_weight.until", 0.6, True),
        ("loss_weight=fading", "loss_weight.rate", 0.5, True),
    ],
)
def test_a_component_trains_resumes_and_is_part_of_the_run(option, argument, value, is_users, project):
    settings = [option, f"{argument}={value}"]
    calm, first = train(*settings), planned(*settings, "out_dir=killed")

    def kill(updates, expected, note):
        if updates == 15:
            raise KilledError

    with pytest.raises(KilledError):
        run_job(Job(first.directory, first.point.config, []), Pairings(downloads=False), kill)
    resumed = train(*settings, out_dir="killed")
    assert result(resumed)["resumed_from_update"] == 10 and predictions(resumed) == predictions(calm)
    assert predictions(calm) != predictions(train(out_dir="plain"))
    assert set(load_results("runs")[argument]) == {value} and planned(option).spec.name != calm.name
    (source := project / "my_methods.py").write_text(source.read_text() + "\nEDITED = True\n")
    assert (planned(*settings).spec.name != calm.name) == is_users


@pytest.mark.parametrize("text", [False, True])
def test_a_loss_with_no_weight_leaves_the_predictions_as_they_were(text, project, files):
    more = [f"unlabelled={files['chat', 'train']}"] * text
    silent = train("auxiliary=adversarial", "auxiliary.adversarial.weight=0", *more)
    assert predictions(silent) == predictions(train(out_dir="plain"))
    assert load_history("runs")["auxiliary/adversarial"].between(0.3, 2).all()


def test_a_loss_sees_unlabelled_text_in_line_with_its_states_but_no_test_sentence(project, files):
    (project / "text.conllu").write_text(files["chat", "train"].read_text() + files["chat", "test"].read_text())
    found = planned("method=stl_large", "auxiliary=adversarial", "unlabelled=text.conllu").spec
    trainer, _ = assemble(found, CPU)
    seen, network = {}, trainer.network.eval()
    assert not {tuple(each.forms) for each in trainer.auxiliary.text} & {
        s.forms for s in sentences("chat", "test") if len(s) > 5
    }
    trainer.auxiliary.losses["adversarial"].forward = lambda *given: seen.update(given=given) or given[0].sum()
    batch = Batch(trainer.augmentation(range(6), np.random.default_rng(0)), CPU)
    trainer.auxiliary(network, network.states(batch), batch, 0.5, 0)
    states, both, progress = seen["given"]
    assert len(both) == 12 and progress == 0.5 and torch.equal(both.tasks == -1, both.domains == 1)
    torch.testing.assert_close(states, network.states(both), atol=1e-5, rtol=1e-4)
    assert train("method=stl_large", "auxiliary=adversarial", "unlabelled=text.conllu").exists()


def test_a_mixed_batch_weighs_each_tasks_mean_loss_by_its_share_of_the_words():
    trainer, _ = assemble(plan(*TINY, "w=0.7", "mu=0.5", "precision=fp32").runs[0].spec, CPU)
    network, batch = trainer.network.eval(), next(trainer.batches())
    for parameter in network.predictors["trees"].heads.parameters():
        torch.nn.init.normal_(parameter)
    examples = trainer.augmentation._examples
    trainer.augmentation = lambda positions, rng: [examples[position] for position in positions]
    by_task = [[examples[n] for n in batch if examples[n].task == task] for task in (0, 1)]
    words = [sum(map(len, own)) for own in by_task]
    wanted = sum(w * n / sum(words) * network.loss(Batch(own, CPU)) for w, n, own in zip((0.7, 0.3), words, by_task))
    parameters = list(network.encoder.lstm.parameters())
    trainer.optimizer.step = lambda rates: None
    trainer.settings = type(trainer.settings)(**vars(trainer.settings) | {"batch_weight": 0})
    trainer.update(batch)
    torch.testing.assert_close(
        [p.grad for p in parameters], list(torch.autograd.grad(wanted, parameters)), atol=1e-5, rtol=1e-3
    )


def test_similarity_sampling_prefers_source_sentences_like_the_target():
    trainer, _ = assemble(
        plan(*TINY, "sampling_weight=similarity", "sampling_weight.temperature=0.5").runs[0].spec, CPU
    )
    pool, batches = trainer.pool, trainer.batches()
    assert len(pool.sentences) == len(pool.lengths) == 120
    known = {form for sentence, inside in zip(pool.sentences, pool.in_domain) if inside for form in sentence.forms}

    def overlap(positions):
        return np.mean([form in known for n in positions if not pool.in_domain[n] for form in pool.sentences[n].forms])

    assert overlap(np.concatenate([next(batches) for _ in range(50)])) > overlap(range(120)) + 0.03


def test_a_model_with_its_own_encoder_parses_only_with_trust(project, files):
    run = train("encoder=convolution", "auxiliary=adversarial")
    treeshift("package", run, "-o", "packaged")
    assert "classifier" not in str(list(Parser.load("packaged", trust=["my_methods"]).models[0].network.state_dict()))
    gold, wanted = read(files["chat", "test"]), [s.tree for s in read(run / "predictions" / "chat-test.conllu")]
    parser = pickle.loads(pickle.dumps(Parser.load("packaged", trust=["my_methods"])))
    assert [tuple(map(tuple, tree)) for tree in trees_of(parser, gold)] == [tuple(map(tuple, tree)) for tree in wanted]
    assert len(trees_of(Parser.load(run, trust="my_methods", quantised=True), gold)) == len(gold)
    warm = train("encoder=convolution", f"init={run}", "method=stl_small", "max_updates=1")
    assert result(warm)["scores"]["chat"]["dev"]["las"] > result(run)["scores"]["chat"]["dev"]["las"] - 10
    with pytest.raises(ModelError, match=r"my_methods\.Convolution.*--trust my_methods"):
        Parser.load("packaged", trust=["my"])
    (source := project / "my_methods.py").write_text(source.read_text() + "open('imported', 'w').close()\n")
    assert (
        "my_methods.Convolution" in command("treeshift", "parse", "packaged", files["chat", "test"], fails=True).stderr
    )
    assert not (project / "imported").exists()
    assert (
        "has been edited"
        in command("treeshift", "parse", "packaged", files["chat", "test"], "--trust", "my_methods").stderr
    )


def test_an_encoder_can_replace_the_built_in_one_and_a_loss_can_be_a_function(project):
    name = module("""
        class Bag(nn.Module):
            def __init__(self, built_in, vocabulary, width=8):
                super().__init__()
                self.width, self.tags = width, nn.Embedding(len(vocabulary.tag_index), width)
            def forward(self, batch):
                return self.tags(batch.tags)
        def small(states, batch, progress, power=2):
            return states.abs().pow(power).mean()
    """)
    own = [f"encoder._target_={name}.Bag", "+encoder.width=12", f"+auxiliary.small._target_={name}.small"]
    run = train(*own, "+auxiliary.small.power=1", "method=stl_large")
    assert not any("lstm" in key for key in Parser.load(run, trust=[name]).models[0].network.state_dict())
    row = load_results("runs").iloc[0]
    assert (row["encoder"], row["encoder.width"], row["auxiliary.small.power"], row["auxiliary.small.weight"]) == (
        "Bag",
        12,
        1,
        1,
    )


def test_rerun_imports_nothing_from_an_export_without_trust_and_can_use_the_kept_code(project):
    run = train("encoder=convolution", "auxiliary=norm")
    treeshift("export", "runs", "-o", "export")
    again = ["rerun", run.name, "threads=1"]
    assert "--trust my_methods" in treeshift(*again, "--in", "export", fails=True).stderr
    treeshift(*again, "--in", "export", "--trust", "my_methods", "out_dir=trusted")
    (source := project / "my_methods.py").write_text(source.read_text().replace(".relu()", ".tanh()"))
    assert "differs from" in treeshift(*again, "--in", "export", "--trust", "my_methods", fails=True).stderr
    assert "differs from" in treeshift(*again, fails=True).stderr
    treeshift(*again, "--trust", "my_methods", "out_dir=kept")
    assert predictions(project / "trusted" / run.name) == predictions(project / "kept" / run.name) == predictions(run)


def test_metrics_are_added_to_finished_runs_and_have_intervals(project):
    name = module("""
        def all_words(gold, predicted):
            return [(sum(a == b for a, b in zip(g.heads, p.heads)), len(g)) for g, p in zip(gold, predicted)]
        class Longest:
            def __init__(self, scale):
                self.scale = scale
            def __call__(self, gold, predicted):
                return self.scale * max(map(len, predicted))
    """)
    runs = [train(f"w={w}") for w in (0.1, 0.9)]
    before = (runs[0] / "result.json").read_bytes()
    metrics = [f"+metrics.heads._target_={name}.all_words", f"+metrics.longest._target_={name}.Longest"]
    assert [train(f"w={w}", *metrics, "+metrics.longest.scale=2") for w in (0.1, 0.9)] == runs
    assert (runs[0] / "result.json").read_bytes() == before
    treeshift("export", "runs", "-o", "export")
    for place in ("runs", "export"):
        table = load_results(place)
        assert list(table["heads"]) == pytest.approx(list(table["uas"]))
        compared = [
            json.loads(treeshift("compare", "w=0.1", "w=0.9", "--in", place, "--measure", measure, "--json").stdout)[
                "chat"
            ]
            for measure in ("heads", "uas")
        ]
        assert (compared[0]["low"], compared[0]["high"]) == pytest.approx((compared[1]["low"], compared[1]["high"]))
    treeshift("table", "runs", "--rows", "w", "--measure", "longest", "-o", "longest.csv")
    assert str(2 * max(map(len, sentences("chat", "test")))) in str(rows(project / "longest.csv"))
    train("w=0.1", *metrics, "+metrics.longest.scale=3")
    message = treeshift("table", "runs", "--rows", "w", "--measure", "longest", "-o", "longest.csv", fails=True).stderr
    assert "different code or arguments" in message


def layer(body, signature="states, batch, progress", made="setup", start="pass"):
    return f"""
        class Idea(nn.Module):
            def __init__(self, {made}):
                super().__init__()
                {start}
            def forward(self, {signature}):
                {body}
    """


def encoder(body, start="pass"):
    return layer(body, "batch", "built_in, vocabulary", f"self.inner, self.width = built_in, built_in.width; {start}")


@pytest.mark.parametrize(
    ("key", "source", "message"),
    [
        ("+auxiliary.a", layer("return 0", "states"), r"Idea.forward must accept \(self, states, batch, progress\)"),
        ("+auxiliary.a", layer("return 0", made=""), r"Idea must accept \(setup\)"),
        ("+auxiliary.a", layer("return states.mean(0)"), "Idea must return a tensor with one number"),
        ("+auxiliary.a", layer("return states.detach().mean()"), "Idea has no gradient"),
        ("+auxiliary.a", layer("return states @ states"), r"Idea raised RuntimeError at .*idea_\w+.py, line 11"),
        ("+auxiliary.a", layer("self.n += 1; return states.mean()", start="self.n = 0"), "Idea changes self.n"),
        (
            "+auxiliary.a",
            layer("return self.all[0](states).mean()", start="self.all = [nn.Linear(setup.width, 1)]"),
            "ModuleList",
        ),
        ("encoder", encoder("return batch.padded(self.inner(batch))"), r"Idea must return a tensor \[tokens, width\]"),
        ("encoder", encoder("return self.inner(batch).detach()"), "Idea have no gradient"),
        (
            "encoder",
            encoder("return self.inner(batch)", "del self.width"),
            "Idea must be a torch module that sets self.width",
        ),
        (
            "+loss_weight",
            "class Idea(Weighting):\n def forward(self, loss, task): return loss.item()",
            "Idea must return one",
        ),
        (
            "sampling_weight",
            "class Idea(Sampler):\n def epoch(self, pool, epoch): yield random.sample(range(80), 9)",
            "own randomness",
        ),
        (
            "sampling_weight",
            "class Idea(Sampler):\n def epoch(self, pool): yield [0]",
            r"Idea.epoch\(pool, epoch\) raised TypeError",
        ),
        ("+metrics.m", "def Idea(gold): return 1", r"Idea must accept \(gold, predicted\)"),
        ("+metrics.m", "def Idea(gold, predicted): return [1]", "Idea must return one finite number"),
        ("+metrics.las", "def Idea(gold, predicted): return 1", "already use that name"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_named_before_training(key, source, message, project):
    with pytest.raises(TreeshiftError, match=message):
        train(f"{key}._target_={module(source)}.Idea")
    assert not list(project.glob("runs/*/history.csv"))


def test_a_projects_configs_plan_and_init_replaces_nothing(project):
    treeshift("plan", "--config-dir", "conf", "+experiment=main", "auxiliary=none,norm", "encoder=built_in,convolution")
    assert "data/target.conllu" in treeshift("plan", "--config-dir", "conf", "pairing=mine").stdout
    (project / "my_methods.py").write_text("mine")
    assert "nothing was written" in treeshift("init", ".", fails=True).stderr
    assert (project / "my_methods.py").read_text() == "mine"
