"""The fast matrix products, against torch's."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import TINY, spec

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.kernels import linear, matmul, processor
from treeshift.parser.kernels.compiling import plain_kernels
from treeshift.parser.kernels.eight_bits import QuantisedLinear, quantising_gains
from treeshift.parser.kernels.max_pooling import max_pooled
from treeshift.parser.kernels.tiles import HAS_BFLOAT16
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.dropout import Dropout

CPU = torch.device("cpu")
PRECISIONS = [False, pytest.param(True, marks=pytest.mark.skipif(not HAS_BFLOAT16, reason="needs AVX512-BF16"))]


def exact_product(left, right, bfloat16):
    left, right = (factor.bfloat16() if bfloat16 else factor for factor in (left, right))
    return (left.double() @ right.double()).float()


def random_matrix(rows, columns, layout):
    """The three layouts are row-major, column-major and neither."""
    return [torch.randn(rows, columns), torch.randn(columns, rows).T, torch.randn(rows, 2 * columns)[:, ::2]][layout]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("bfloat16", PRECISIONS)
def test_the_kernel_multiplies_any_shape_and_writes_only_its_result(bfloat16, threads, monkeypatch):
    monkeypatch.setattr(matmul, "thread_count", lambda work: threads)
    draw = np.random.default_rng(0)
    torch.manual_seed(0)
    for case in range(300):
        rows, columns = draw.choice([1, 2, 7, 8, 9, 31, 32, 33, 70, 130, 161], 2)
        depth = draw.choice([1, 2, 3, 16, 33, 64, 513, 1100])
        left, right = random_matrix(rows, depth, case % 3), random_matrix(depth, columns, case // 3 % 3)
        memory = torch.randn(rows + 2, columns)
        expected, out = memory.clone(), memory[1:-1]
        start = out if case % 2 else torch.randn(columns)
        expected[1:-1] = start + exact_product(left, right, bfloat16)
        matmul.matmul(*(each.numpy() for each in (out, start, left, right)), bfloat16=bfloat16)
        torch.testing.assert_close(memory, expected, atol=5e-4, rtol=1e-5)


def test_the_kernel_refuses_what_it_would_misread():
    out, left, right = torch.zeros(4, 6), torch.zeros(4, 5), torch.zeros(5, 6)
    for arguments in ((out, out, left, right[:4]), (out, out[0], left.double(), right), (out, out[:, 0], left, right)):
        with pytest.raises(ValueError, match="Cannot multiply"):
            matmul.matmul(*(each.numpy() for each in arguments), bfloat16=False)


def test_the_kernel_is_right_without_avx512(tmp_path):
    script = (
        "import torch; from treeshift.parser.kernels import matmul, tiles; assert tiles.PANEL == 16\n"
        "left, right, out = torch.randn(70, 37).T, torch.randn(41, 70).T, torch.empty(37, 41)\n"
        "matmul.matmul(*(t.numpy() for t in (out, torch.zeros(41), left, right)), bfloat16=True)\n"
        "torch.testing.assert_close(out, left @ right, atol=1e-4, rtol=0)"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | generic, check=True)


@pytest.mark.parametrize("by_kernel", [False, True])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_linear_layer_has_the_outputs_and_gradients_of_torchs(bfloat16, by_kernel, monkeypatch):
    monkeypatch.setattr(processor, "suits_kernel", lambda bfloat16: by_kernel)
    torch.manual_seed(0)
    layer, inputs = linear.Linear(121, 100), torch.randn(5, 13, 121, requires_grad=True)

    def results(outputs):
        return outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])

    with linear.bfloat16_products(bfloat16):
        outputs = layer(inputs)
    for found, expected in zip(results(outputs), results(torch.nn.Linear.forward(layer, inputs))):
        assert (found - expected).norm() / expected.norm() < (0.01 if bfloat16 else 1e-5)


@pytest.mark.parametrize("by_kernel", PRECISIONS)
def test_a_networks_gradients_in_bfloat16_are_near_the_reference(by_kernel, monkeypatch):
    trainer, _ = assemble(spec(*TINY, "recipe.lstm_hidden=40", "recipe.head=machamp", "precision=fp32"), CPU)  # no ReLU
    network, batch = trainer.network, next(trainer.batches())
    examples = trainer.augmentation(batch.tolist(), np.random.default_rng(0))
    for parameter in network.predictors["trees"].heads.parameters():
        torch.nn.init.normal_(parameter, std=0.1)  # at zero they would pass no gradient back

    def gradients():
        torch.manual_seed(0)
        found = torch.autograd.grad(network.loss(Batch(examples, CPU)), list(network.parameters()), allow_unused=True)
        return [gradient.to_dense() for gradient in found if gradient is not None]

    with plain_kernels():
        reference = gradients()
    monkeypatch.setattr(processor, "suits_kernel", lambda bfloat16: by_kernel)
    torch.testing.assert_close(gradients(), reference, rtol=1e-3, atol=1e-5)
    network.mixed_precision = True
    for found, expected in zip(gradients(), reference):
        assert found.dtype == torch.float32
        assert (
            0 < (found - expected).norm() / expected.norm() < (0.03 if by_kernel else 0.05)
        )  # torch also rounds results


def test_only_processors_that_gain_get_bfloat16_or_the_kernel(monkeypatch):
    for features, expected in {
        "AuthenticAMD avx2": (False, False),
        "AuthenticAMD avx512f avx512_bf16": (True, True),
        "GenuineIntel avx512f avx512_bf16": (False, False),
        "GenuineIntel avx512f avx512_bf16 amx_bf16": (False, True),
    }.items():
        monkeypatch.setattr(processor, "_features", lambda features=features: set(features.split()))
        assert (processor.suits_kernel(bfloat16=False), processor.has_fast_bfloat16()) == expected


@pytest.mark.parametrize("rows", [1, 17, 300])
def test_eight_bit_products_equal_their_plain_twin_and_are_near_the_exact_ones(rows):
    if not quantising_gains():
        pytest.skip("needs a CPU with 8-bit products")
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(rows, 70), torch.randn(20, 70), torch.randn(20)
    inputs[0] = 0
    layer = QuantisedLinear(weight, bias)
    with plain_kernels():
        plain = layer(inputs)
    assert torch.equal(layer(inputs), plain) and torch.equal(layer(inputs[-1:]), plain[-1:])
    torch.testing.assert_close(plain, inputs @ weight.T + bias, atol=0.6, rtol=0)


@pytest.mark.parametrize("rate", [0.1, 0.33, 0.9])
def test_dropout_drops_its_share_in_every_position(rate):
    torch.manual_seed(0)
    with linear.bfloat16_products():
        dropped = Dropout(rate)(torch.ones(50_001, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert float(dropped.max()) == pytest.approx(1 / (1 - rate))


def test_max_pooling_is_that_of_torch():
    torch.manual_seed(0)
    rows, owners = torch.randn(40, 19, requires_grad=True), np.repeat(np.arange(16), [1, 4] * 8)

    def results():
        pooled = max_pooled(rows, owners, 16)
        return pooled, *torch.autograd.grad(pooled.cos().sum(), rows)

    with plain_kernels():
        expected = results()
    torch.testing.assert_close(results(), expected, atol=0, rtol=0)
