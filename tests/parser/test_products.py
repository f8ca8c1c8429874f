import numpy as np
import pytest
import torch
from support import TINY, spec

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser.kernels import linear, products
from treeshift.parser.kernels.compiling import plain_kernels
from treeshift.parser.kernels.eight_bits import QuantisedLinear, quantising_gains
from treeshift.parser.network.batch import Batch

CPU = torch.device("cpu")
has_the_switch = pytest.mark.skipif(not hasattr(torch.backends.mkldnn, "matmul"), reason="needs torch 2.9")


def test_the_probe_notices_rounding():
    assert products.products_are_exact()
    with torch.autocast("cpu", torch.bfloat16):
        assert not products.products_are_exact()


@has_the_switch
@pytest.mark.parametrize(("amd", "exact"), [(True, False), (False, True)])
def test_onednn_is_refused_where_it_rounds_or_gains_nothing(amd, exact, monkeypatch):
    monkeypatch.setattr(products, "_amd_with_avx512", lambda: amd)
    monkeypatch.setattr(products, "products_are_exact", lambda: exact)
    assert not products.onednn_is_better.__wrapped__()


@has_the_switch
def test_the_switch_is_for_wide_networks_and_is_put_back(monkeypatch):
    monkeypatch.setattr(products, "onednn_is_better", lambda: True)
    settings = torch.backends.mkldnn.matmul
    before = settings.fp32_precision
    for device, width in ((CPU, 192), (torch.device("cuda"), 800)):
        with products.fastest_products(device, width):
            assert settings.fp32_precision == before
    with pytest.raises(KeyboardInterrupt), products.fastest_products(CPU, 800):
        assert settings.fp32_precision != before
        raise KeyboardInterrupt
    assert settings.fp32_precision == before


@pytest.mark.skipif(not products.onednn_is_better(), reason="needs an AMD processor with AVX-512")
def test_both_libraries_give_the_same_gradients(monkeypatch):
    trainer, _ = assemble(spec(*TINY, "recipe.lstm_hidden=160", "recipe.arc_dim=128"), CPU)
    network, batch = trainer.network, next(trainer.batches())
    examples = trainer.augmentation(batch.tolist(), np.random.default_rng(0))
    for parameter in network.predictors["trees"].heads.parameters():
        torch.nn.init.normal_(parameter, std=0.1)  # at zero they would pass no gradient back

    def gradients():
        torch.manual_seed(0)
        return torch.autograd.grad(network.loss(Batch(examples, CPU)), list(network.parameters()), allow_unused=True)

    with_padding = gradients()
    monkeypatch.setattr(products, "onednn_is_better", lambda: False)
    plain = gradients()
    torch.testing.assert_close(with_padding, plain, rtol=1e-4, atol=1e-6)
    with products.through_onednn():
        torch.testing.assert_close(gradients(), plain, rtol=1e-4, atol=1e-6)


@has_the_switch
@pytest.mark.skipif(torch.cpu._is_amx_tile_supported(), reason="with AMX units, oneDNN would round")
@pytest.mark.parametrize("rows", [64, 65, 257])
def test_a_padded_layer_has_the_outputs_and_gradients_of_a_plain_one(rows, monkeypatch):
    monkeypatch.setattr(products, "onednn_is_better", lambda: True)
    torch.manual_seed(0)
    layer, inputs = linear.Linear(120, 100), torch.randn(rows, 120, requires_grad=True)
    assert linear.is_worth_padding(inputs, layer.weight)

    def results(outputs):
        return outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])

    plain = results(torch.nn.Linear.forward(layer, inputs))
    torch.testing.assert_close(results(layer(inputs)), plain, rtol=1e-4, atol=1e-4)


def test_batches_of_about_one_size_are_padded_to_few_shapes():
    sizes = {rows: len(linear.padded(torch.zeros(rows, 1))) for rows in range(850, 1000)}
    assert len(set(sizes.values())) == 3
    assert all(rows <= size < 1.125 * rows for rows, size in sizes.items())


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
