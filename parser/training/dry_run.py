"""Trying a user's components on copies before training, so that a mistake is named before it costs anything."""

import copy
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.training.auxiliary import AuxiliaryLosses, name_of, own_random_numbers
from treeshift.parser.training.sampling import Epoch, Pool, Sampler
from treeshift.parser.training.weighting import Weighting

_BATCHES = 50  # of an epoch, which are drawn twice
_LIBRARIES = ("torch.", "transformers.", "treeshift.")
_OF_EVERY_MODULE = vars(nn.Module()).keys()


def _is_users(component: object) -> bool:
    return not name_of(component).startswith(_LIBRARIES)


@contextmanager
def blamed_on(key: str, name: str) -> Iterator[None]:
    """Turn any error inside the block into one that names a component, and the user's line that raised it."""
    try:
        yield
    except (TreeshiftError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__)]
        own = [
            (f, line)
            for f, line in frames
            if not f.f_globals.get("__name__", "").startswith((*_LIBRARIES, "contextlib"))
        ]
        place = f" at {own[-1][0].f_code.co_filename}, line {own[-1][1]}" if own else ""
        raise SettingsError(f"{key}: {name} raised {type(error).__name__}{place}: {error}") from error


def check_sampler(sampler: Any, pool: Pool) -> None:
    """Raise unless a sampler draws the same epoch twice from the same generator, as resuming needs."""
    if not isinstance(sampler, Sampler):
        raise SettingsError(f"The sampler {name_of(sampler)} must subclass treeshift.parser.training.sampling.Sampler.")
    if not _is_users(sampler):
        return
    copied, epochs, states = copy.deepcopy(sampler), [], []
    with blamed_on("sampler", f"{name_of(sampler)}.epoch(pool, epoch)"):
        for _ in range(2):
            batches = islice(copied.epoch(pool, Epoch(np.random.default_rng(0), 0, 2 * _BATCHES)), _BATCHES)
            epochs.append([np.asarray(batch).tolist() for batch in batches])
            states.append(_plain_state([copied]))
    if epochs[0] != epochs[1] or states[0] != states[1]:
        raise SettingsError(
            f"The sampler {name_of(sampler)} keeps state or has its own randomness, so a run could not resume. Draw "
            "only from epoch.rng, and read how far training has come from epoch.progress()."
        )


def check_modules(
    network: Network, weighting: Weighting, auxiliary: AuxiliaryLosses | None, batches: Sequence[Sequence[Example]]
) -> None:
    """Raise unless the user's encoder, weighting and auxiliary losses give gradients, and keep state that is saved."""
    if not isinstance(weighting, Weighting):
        raise SettingsError(f"loss_weight: {name_of(weighting)} must subclass {name_of(Weighting({}))}.")
    own_encoder = network.shape.own_encoder
    if not (own_encoder or auxiliary or _is_users(weighting)):
        return
    # treeshift's own layers keep no state of the kind that is looked for, and may be too large to copy.
    shared = [each for each in network.modules() if not any(map(_is_users, each.modules()))]
    memo: dict[int, Any] = {id(each): each for each in (*shared, network.vocabulary, auxiliary and auxiliary.text)}
    network, weighting, auxiliary = copy.deepcopy((network, weighting, auxiliary), memo)
    weighting.to(network.device)
    modules = [each for part in (network, weighting, auxiliary) if part for each in part.modules() if _is_users(each)]
    before = {module: set(dict(module.named_parameters())) for module in modules}
    states = []
    with own_random_numbers(network.device):
        for number, examples in enumerate(batches):
            _try(network.train(), weighting, auxiliary, Batch(examples, network.device), (number + 1) / len(batches))
            states.append(_plain_state(modules))
    for module in modules:
        _require_registered(module, before[module])
    if changed := [place for place in states[-1] if states[0].get(place) != states[-1][place]]:
        raise SettingsError(
            f"{changed[0][0]} changes self.{changed[0][1]} during training, which would be lost when a run resumes. "
            f'Make it a buffer: self.register_buffer("{changed[0][1]}", torch.zeros(())).'
        )


def _try(
    network: Network, weighting: Weighting, auxiliary: AuxiliaryLosses | None, batch: Batch, progress: float
) -> None:
    encoder = (network.shape.own_encoder or {}).get("_target_", "the built-in encoder")
    with blamed_on("encoder", encoder):
        states = network.states(batch)
    if not states.requires_grad:
        raise SettingsError(f"encoder: the vectors of {encoder} have no gradient, so it could not learn.")
    with blamed_on("loss_weight", name_of(weighting)):
        weighting.start_epoch()
        loss = torch.tensor(1 + progress, device=network.device, requires_grad=True)
        weighted = weighting(loss, batch.layout.task)
    if not _reaches(weighted, loss):
        raise SettingsError(f"loss_weight: {name_of(weighting)} must return one number that has the loss's gradient.")
    if auxiliary:
        auxiliary.weights = dict.fromkeys(auxiliary.weights, 1.0)
        with blamed_on("auxiliary", " or ".join(map(name_of, auxiliary.losses.values()))):
            values = auxiliary(network, states, batch, progress, 0)
        for name, value in values.items():
            if not _reaches(value, states):
                raise SettingsError(
                    f"auxiliary.{name}: the value of {name_of(auxiliary.losses[name])} has no gradient with respect to "
                    "the states, so it could not change the parser. Do not detach it; for no loss, return "
                    "0 * states.sum()."
                )


def _reaches(value: Any, source: Tensor) -> bool:
    """Return whether a value is one number with a gradient with respect to `source`."""
    if not (isinstance(value, Tensor) and value.numel() == 1 and value.requires_grad):
        return False
    return torch.autograd.grad(value, source, retain_graph=True, allow_unused=True)[0] is not None


def _require_registered(module: nn.Module, known: set[str]) -> None:
    """The optimiser and the checkpoints know only the parameters that a module has registered when it is made."""
    if late := sorted(dict(module.named_parameters()).keys() - known):
        raise SettingsError(f"{name_of(module)} makes {late[0]} only when it is called. Make it in __init__.")
    registered = {*module.modules(), *module.parameters()}
    for name, value in _attributes(module):
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        learners = (x for x in items if isinstance(x, nn.Parameter) or (isinstance(x, nn.Module) and [*x.parameters()]))
        if any(each not in registered for each in learners):
            raise SettingsError(
                f"{name_of(module)} keeps layers in the plain {type(value).__name__} self.{name}, where they would "
                "neither learn nor be saved. Use nn.ModuleList or nn.ModuleDict."
            )


def _attributes(component: object) -> Iterator[tuple[str, Any]]:
    return ((name, value) for name, value in getattr(component, "__dict__", {}).items() if name not in _OF_EVERY_MODULE)


def _plain_state(components: Sequence[object]) -> dict[tuple[str, str, int], Any]:
    """Return the attributes that are neither parameters nor buffers, as values that can be compared."""

    def frozen(value: Any) -> Any:
        if isinstance(value, Tensor | np.ndarray):
            return repr(value.tolist())
        if isinstance(value, dict | list | tuple | set):
            return [frozen(item) for item in (value.items() if isinstance(value, dict) else value)]
        return repr(value) if isinstance(value, int | float | str) else None

    return {(name_of(each), name, id(each)): frozen(value) for each in components for name, value in _attributes(each)}
