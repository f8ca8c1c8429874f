"""Low-rank adaptation (LoRA; Hu et al. 2022) of a fine-tuned transformer, through the peft library.

The adapters exist only during training. They are then merged into the weights, so a saved model is like any other.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from treeshift.parser.errors import ModelError
from treeshift.parser.kernels.linear import Linear
from treeshift.parser.network.encoders.pretrained import transformer_in
from treeshift.parser.network.network import Network

# With this alpha, the best learning rate hardly depends on the rank, and is 10 to 15 times that of full fine-tuning
# (Schulman et al. 2025, "LoRA without regret").
_ALPHA, RATE_FACTOR = 32, 12
_ADAPTER = "default"  # peft's name for a model's only one


def add_adapters(network: Network, rank: int) -> None:
    """Freeze a network's transformer, and add an adapter to each of its linear layers that would have learned."""
    from peft import LoraConfig, inject_adapter_in_model  # it takes seconds to import

    model = transformer_in(network).model
    names = [name for name, each in model.named_modules() if isinstance(each, nn.Linear) and each.weight.requires_grad]
    if not names:
        raise ModelError(f"recipe.lora_rank needs linear layers, and {network.shape.encoder} has none.")
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=_ALPHA, target_modules=names), model, _ADAPTER)
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear  # which has the same state, and follows the network's precision
    network.record_fixed()


@torch.no_grad()
def merge_adapters(network: Network, checkpoints: Mapping[int, dict[str, Tensor]]) -> dict[int, dict[str, Tensor]]:
    """Remove a network's adapters, and return its checkpoints with each one's adapters added to the weights."""
    from peft.tuners.lora import LoraLayer

    layers = {name: each for name, each in network.named_modules() if isinstance(each, LoraLayer)}
    prefixes = tuple(f"{name}." for name in layers)
    merged = {}
    for update, weights in checkpoints.items():
        network.load_weights(weights)
        merged[update] = {key: tensor for key, tensor in weights.items() if not key.startswith(prefixes)}
        for name, layer in layers.items():
            merged[update][f"{name}.weight"] = (layer.base_layer.weight + layer.get_delta_weight(_ADAPTER)).cpu()
    for name, layer in layers.items():
        layer.base_layer.weight.requires_grad_(True)
        network.set_submodule(name, layer.base_layer)
    network.record_fixed()
    return merged
