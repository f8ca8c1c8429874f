"""Starting a network from a trained one that knew fewer words, labels, tasks or domains."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from treeshift.parser.network.encoders.custom import BuiltIn, OwnEncoder, built_in_encoder
from treeshift.parser.network.network import PREDICTORS, Network
from treeshift.parser.network.vocabulary import UNKNOWN, Vocabulary
from treeshift.parser.storage.description import Route


def _sources(names: Sequence[str], old: Sequence[str], default: int) -> list[int]:
    return [old.index(name) if name in old else default for name in names]


def _tasks(new: Vocabulary, old: Vocabulary, route: Route, output: str) -> list[int]:
    """Return the old task that initialises each new one.

    It is the one with the same name, or else the route's, or else the first with this output.
    """
    annotated_tasks = [task for task, inventory in enumerate(old.outputs[output]) if inventory["names"]]
    return [
        task if task in annotated_tasks or not annotated_tasks else annotated_tasks[0]
        for task in _sources(new.tasks, old.tasks, route.task)
    ]


def extended(new: Vocabulary, old: Vocabulary, route: Route) -> Vocabulary:
    """Return the union of a saved model's vocabulary and a new run's. Existing entries keep their ids."""
    words, tags, characters = (
        list(dict.fromkeys([*getattr(old, name), *getattr(new, name)])) for name in ("words", "tags", "characters")
    )
    outputs = dict(new.outputs)
    for name in outputs.keys() & old.outputs.keys():
        pairs = zip(_tasks(new, old, route, name), outputs[name])
        outputs[name] = [PREDICTORS[name].extended(old.outputs[name][task], own) for task, own in pairs]
    mention = old.usual_mention or new.usual_mention
    return replace(new, words=words, tags=tags, characters=characters, usual_mention=mention, outputs=outputs)


def _carry(new: nn.Module, old: nn.Module) -> None:
    """Copy the weights that both modules have. A tensor that has grown gets the old values at its start."""
    theirs = old.state_dict()
    for key, tensor in new.state_dict().items():
        if key in theirs and tensor.dim() == theirs[key].dim():
            shared = tuple(slice(min(sizes)) for sizes in zip(tensor.shape, theirs[key].shape))
            tensor[shared] = theirs[key][shared]


def _domain_vectors(encoder: BuiltIn) -> Tensor | None:
    table = encoder.domains
    return table.weight if isinstance(table, nn.Embedding | nn.EmbeddingBag) else table


def _inherit_built_in(new: Network, old: Network, route: Route) -> None:
    ours, theirs = built_in_encoder(new), built_in_encoder(old)
    if ours is None or theirs is None:
        return
    _carry(ours, theirs)
    tables = dict(theirs.named_modules())
    for name, table in ours.named_modules():
        if name in ("words", "tags", "spelling.characters"):
            table.weight[len(tables[name].weight) :] = tables[name].weight[UNKNOWN]
    vectors, old_vectors = _domain_vectors(ours), _domain_vectors(theirs)
    if vectors is not None:
        sources = _sources(new.vocabulary.domains, old.vocabulary.domains, route.domain)
        vectors[:] = 0 if old_vectors is None else old_vectors[sources]


@torch.no_grad()
def inherit(new: Network, old: Network, route: Route) -> None:
    """Copy the old network's weights into the new, whose vocabulary must come from `extended`.

    Until it trains, the new network then scores all that the old one knew as the old one does.
    """
    if isinstance(new.encoder, OwnEncoder) and isinstance(old.encoder, OwnEncoder):
        _carry(new.encoder, old.encoder)
    _inherit_built_in(new, old, route)
    for name in new.vocabulary.outputs.keys() & old.vocabulary.outputs.keys():
        for task, source in enumerate(_tasks(new.vocabulary, old.vocabulary, route, name)):
            for layers in zip(new.predictors[name].layers_of(task), old.predictors[name].layers_of(source)):
                _carry(*layers)
