import math

import pytest
import torch

from treeshift.parser.training import optimizer, schedules
from treeshift.parser.training.averaging import MovingAverage
from treeshift.parser.training.optimizer import Adam, AdamSettings


def test_adam_is_torchs_with_clipping():
    torch.manual_seed(0)
    ours = [torch.randn(5, 3, requires_grad=True), torch.randn(4, requires_grad=True)]
    theirs = [parameter.detach().clone().requires_grad_() for parameter in ours]
    adam = Adam({"a": ours[:1], "b": ours[1:]}, AdamSettings(betas=(0.9, 0.9), eps=1e-12, weight_decay=0.1, clip=2))
    groups = [{"params": theirs[:1], "lr": 0.1}, {"params": theirs[1:], "lr": 0.01}]
    plain = torch.optim.AdamW(groups, betas=(0.9, 0.9), eps=1e-12, weight_decay=0.1)
    for scale in (0.1, 5, 0.2, 30):
        for mine, other in zip(ours, theirs):
            other.grad = scale * torch.randn_like(mine)
            mine.grad = other.grad.clone()
        adam.step({"a": 0.1, "b": 0.01})
        torch.nn.utils.clip_grad_norm_(theirs, 2)
        plain.step()
    torch.testing.assert_close(ours, theirs)


def test_adamw_without_bias_correction():
    parameter, value, mean, square = torch.tensor([1.0], requires_grad=True), 1.0, 0.0, 0.0
    adam = Adam({"main": [parameter]}, AdamSettings(betas=(0.9, 0.99), weight_decay=0.01, bias_correction=False))
    for gradient in (0.5, -0.2, 0.9):
        parameter.grad = torch.tensor([gradient])
        adam.step({"main": 0.1})
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        value -= 0.1 * (mean / (math.sqrt(square) + 1e-8) + 0.01 * value)
        assert parameter.item() == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize("rows", [optimizer.gathered_rows, optimizer.masked_rows])
def test_sparse_rows_are_updated_like_dense_ones_and_the_rest_not_at_all(rows, monkeypatch):
    monkeypatch.setattr(optimizer, "gathered_rows", rows)
    tables = [
        torch.nn.Embedding.from_pretrained(torch.arange(12.0).view(6, 2), False, sparse=way) for way in (True, False)
    ]
    for table in tables:
        adam = Adam({"words": [table.weight]}, AdamSettings(clip=1, weight_decay=0.1))
        for _ in range(3):
            table(torch.tensor([4, 1, 4])).square().sum().backward()
            adam.step({"words": 0.1})
    torch.testing.assert_close(tables[0].weight[[1, 4]], tables[1].weight[[1, 4]])
    assert tables[0].weight[1, 0] < 1.8 and tables[0].weight[2].tolist() == [4, 5]


@pytest.mark.parametrize(
    ("update", "height"), [(1, 0.2), (5, 1), (15, 0.5), (25, 0), (26, 1 / 955), (980, 1), (2890, 0.5), (4800, 0)]
)
def test_the_slanted_triangle(update, height):
    assert schedules.SlantedTriangular(4800, 25, 0.2)(update) == pytest.approx((1 + 31 * height) / 32)


def test_the_other_schedules():
    assert [schedules.Exponential(0.75, 5000)(update) for update in (1, 5001)] == [1, 0.75]
    assert [schedules.Trapezoid(100, 0.1, 0.5)(update) for update in (5, 30, 76, 100)] == [0.5, 1, 0.5, 0.02]


def test_the_average_lags_and_is_applied_only_for_a_while():
    parameter = torch.zeros(1, requires_grad=True)
    average = MovingAverage([parameter], 0.1)
    for update in range(1, 1001):
        parameter.data.fill_(update)
        average.observe(update)
    with average.applied():
        assert parameter.item() == pytest.approx(1000 / 1.1, rel=0.01)
    assert parameter.item() == 1000
