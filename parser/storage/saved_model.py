"""A model on disk: versioned JSON beside safetensors, with no pickle and no training data."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from treeshift.parser.errors import ModelError
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.boundaries import Boundaries
from treeshift.parser.network.encoders.custom import BuiltIn, OwnEncoder
from treeshift.parser.network.encoders.finetuned import FineTunedEncoder
from treeshift.parser.network.encoders.lexical import LexicalEncoder
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.plugins.trust import require_trusted
from treeshift.parser.storage.description import ENCODER, SEEN, TOKENISER, WEIGHTS, Description, Route, plain_vocabulary
from treeshift.parser.storage.manifest import MANIFEST, damaged, verify, write_manifest
from treeshift.parser.system.files import replacing, write_text
from treeshift.parser.tokeniser.weights import TokeniserWeights

_FIXED, _BOUNDARIES = "fixed", "boundaries.safetensors"


def build_network(shape: Architecture, vocabulary: Vocabulary, saved_in: Path | None = None) -> Network:
    """Return an untrained network. `saved_in` is the folder of a model whose weights the caller will load."""
    built_in = _built_in_encoder(shape, vocabulary, saved_in)
    encoder = OwnEncoder(shape.own_encoder, built_in, vocabulary) if shape.own_encoder else built_in
    return Network(shape, vocabulary, encoder)


def _built_in_encoder(shape: Architecture, vocabulary: Vocabulary, saved_in: Path | None) -> BuiltIn:
    if shape.encoder is None:
        return LexicalEncoder(shape, vocabulary)
    if saved_in:
        pretrained = Pretrained(saved_in / ENCODER, weights=False, pooling=shape.pooling)
    else:
        pretrained = Pretrained(shape.encoder, depth=shape.depth, pooling=shape.pooling, revision=shape.frozen_revision)
    if shape.tuned_layers:
        pretrained.tune_top(shape.tuned_layers)
    if shape.thawed:
        return LexicalEncoder(shape, vocabulary, pretrained)
    return FineTunedEncoder(pretrained, len(vocabulary.domains) if shape.domain_dim else 0)


def _weights_name(checkpoint: int | str) -> str:
    return f"{WEIGHTS}{checkpoint}.safetensors"


def _write_weights(path: Path, weights: Mapping[str, Tensor]) -> None:
    with replacing(path) as scratch:
        scratch.touch()
        usual = scratch.stat().st_mode
        save_file({key: tensor.cpu() for key, tensor in weights.items()}, scratch)
        scratch.chmod(usual)  # safetensors makes its files private


def save_transformer_files(network: Network, folder: Path) -> None:
    """Write the config and the tokenizer of a network's own transformer, if it has one."""
    for module in network.modules():
        if isinstance(module, Pretrained):
            module.save_description(folder / ENCODER)


def save_model(
    folder: Path,
    network: Network,
    checkpoints: Mapping[int, dict[str, Tensor]],
    routes: Mapping[str, Route],
    *,
    default: str,
    joint: int,
    tokeniser: TokeniserWeights | None = None,
    boundaries: Boundaries | None = None,
    run: str | None = None,
    condition: str | None = None,
    recipe: str | None = None,
    seen: str | None = None,
) -> None:
    """Write a network's checkpoints, and all that is needed to use them, into a folder of their own.

    checkpoints: the weights by the update at which they were taken.
    default, joint: the task that is used unless another is named, and the checkpoint that was best for all tasks.
    run, recipe: the names of its run and of its recipe.
    condition: a digest of that run's settings without its fold.
    seen: the fingerprints of the sentences behind it.
    """
    shutil.rmtree(folder, ignore_errors=True)
    for update in sorted({joint, *(route.checkpoint for route in routes.values())}):
        _write_weights(folder / _weights_name(update), checkpoints[update])
    if fixed := network.fixed_weights():
        _write_weights(folder / _weights_name(_FIXED), fixed)
    save_transformer_files(network, folder)
    if tokeniser:
        with replacing(folder / TOKENISER) as scratch:
            scratch.write_bytes(tokeniser.to_bytes())
    if boundaries:
        with replacing(folder / _BOUNDARIES) as scratch:
            scratch.write_bytes(boundaries.to_bytes())
    if seen is not None:
        write_text(folder / SEEN, seen)
    manifest = {
        "architecture": asdict(network.shape),
        "routes": {name: asdict(route) for name, route in routes.items()},
        "default": default,
        "joint": joint,
        "vocabulary": plain_vocabulary(network.vocabulary),
        "run": run,
        "condition": condition,
        "recipe": recipe,
    }
    write_manifest(folder, manifest)


class SavedModel(Description):
    """A saved model can load its weights, which needs torch."""

    def network(self, checkpoint: int, trust: Collection[str] = ()) -> Network:
        """Return the network at one of its checkpoints, ready to parse. It may import the modules in `trust`."""
        if own := self.shape.own_encoder:
            require_trusted(own, trust)
        names = [_weights_name(checkpoint), *self.checksums.keys() & {_weights_name(_FIXED)}]
        verify(self.folder, {name: self.checksums.get(name) for name in names})
        try:
            # The random start is overwritten at once, so the costly orthogonal one is skipped.
            network = build_network(replace(self.shape, init="uniform"), self.vocabulary, self.folder)
            network.load_weights({key: t for name in names for key, t in load_file(self.folder / name).items()})
        except (RuntimeError, TypeError, ValueError, LookupError) as error:
            if own:
                raise ModelError(f"This model does not fit {own['_target_']} as that is now: {error}") from None
            raise damaged(self.folder, f"its weights do not fit {MANIFEST}") from None
        return network.eval()

    def boundaries(self) -> Boundaries | None:
        """Return the network that scores boundaries for its tokeniser, if it has one."""
        if _BOUNDARIES not in self.checksums:
            return None
        verify(self.folder, {_BOUNDARIES: self.checksums[_BOUNDARIES]})
        return Boundaries.from_bytes((self.folder / _BOUNDARIES).read_bytes())
