import math

import numpy as np
import pytest
import torch
from support import TINY, spec

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.training import weighting

WORDS = {"large": 900, "small": 100}


def first_gradients(task, *overrides):
    """What reaches the optimiser from one batch of a task, in a network whose heads are not zero."""
    trainer, _ = assemble(spec(*TINY, "precision=fp32", *overrides), torch.device("cpu"))
    for parameter in trainer.network.predictors["trees"].heads.parameters():
        torch.nn.init.normal_(parameter)
    trainer.optimizer.step = lambda rates: None
    trainer.update(np.flatnonzero(trainer.pool.tasks == task)[:8])
    return trainer.network


@pytest.mark.parametrize(("task", "weight"), [(0, 0.9), (1, 0.1)])
def test_w_scales_each_tasks_gradient_on_the_shared_layers(task, weight):
    weighted, plain = first_gradients(task, "w=0.9"), first_gradients(task)
    for ours, theirs in zip(weighted.encoder.lstm.parameters(), plain.encoder.lstm.parameters()):
        assert theirs.grad.abs().max() > 1e-4
        torch.testing.assert_close(ours.grad, weight * theirs.grad, atol=1e-5, rtol=1e-3)
    assert weighted.predictors["trees"].heads[1 - task].arc.grad is None


def test_unshared_mlps_get_only_their_own_tasks_gradient():
    mlps = first_gradients(1, "method=mtl_unshared").predictors["trees"].mlps
    assert [mlp.linear.weight.grad is None for mlp in mlps] == [True, False]


def test_a_domains_vector_learns_from_that_domain_alone():
    trainer, _ = assemble(spec(*TINY, "method=domain_embedding", "recipe.weight_decay=0"), torch.device("cpu"))
    table = trainer.network.encoder.domains.weight
    before = table.detach().clone()
    for _ in range(3):
        trainer.update(np.flatnonzero(trainer.pool.in_domain)[:8])
    assert (table != before).any(1).tolist() == [False, True]


def test_proportional_weights():
    assert weighting.Proportional(WORDS).current() == pytest.approx([0.9, 0.1])


def test_uncertainty_follows_kendall_and_settles_at_its_optimum():
    made = weighting.Uncertainty(WORDS)
    made.log_variances[1].data.fill_(math.log(4))
    assert made(torch.tensor(3.0), 1).item() == pytest.approx(3 / 4 + math.log(2))
    optimiser = torch.optim.SGD(made.parameters(), 0.5)
    for _ in range(100):
        optimiser.zero_grad()
        (made(torch.tensor(2.0), 0) + made(torch.tensor(0.25), 1)).backward()
        optimiser.step()
    assert made.current() == pytest.approx([1 / (2 * 2.0), 1 / (2 * 0.25)], rel=1e-3)


def test_dynamic_weight_averaging():
    made = weighting.DynamicAverage(WORDS, temperature=2)
    for epoch in ([[3, 5], [2]], [[1, 3], [1.8]]):
        made.start_epoch()
        assert made.current() == [1, 1]
        for task, losses in enumerate(epoch):
            for loss in losses:
                made(torch.tensor(float(loss)), task)
    made.start_epoch()
    raw = [math.exp(2 / 4 / 2), math.exp(1.8 / 2 / 2)]
    assert made.current() == pytest.approx([2 * each / sum(raw) for each in raw])
    assert made(torch.tensor(3.0), 1).item() == pytest.approx(3 * 2 * raw[1] / sum(raw))


def test_loss_balanced_weighting():
    made, loss = weighting.LossBalanced(WORDS, alpha=0.5), torch.tensor(1.0, requires_grad=True)
    assert made(torch.tensor(4.0), 0).item() == 4
    assert made(torch.tensor(9.0), 1).item() == 9
    made(loss, 0).backward()
    assert loss.grad == (1 / 4) ** 0.5
    made.start_epoch()
    assert made(torch.tensor(2.0), 0).item() == 2
