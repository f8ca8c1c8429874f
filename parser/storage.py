"""A model on disk: versioned JSON beside safetensors, with no pickle and no training data."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from treeshift.parser.errors import ModelError
from treeshift.parser.files import replacing
from treeshift.parser.manifest import MANIFEST, damaged, read_manifest, verify, write_manifest
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.encoders.finetuned import FineTunedEncoder
from treeshift.parser.network.encoders.lexical import LexicalEncoder
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.network import Network
from treeshift.parser.tokeniser.model import Learned, Tokeniser
from treeshift.parser.vocabulary import Vocabulary

_ENCODER, _WEIGHTS, _TOKENISER = "encoder", "weights-", "tokeniser.safetensors.z"


@dataclass(frozen=True)
class Route:
    """How one treebank's text is parsed: with which head, domain vector and checkpoint."""

    task: int
    domain: int
    checkpoint: int  # the update at which it was taken


def build_network(shape: Architecture, vocabulary: Vocabulary, saved_in: Path | None = None) -> Network:
    if shape.encoder is None:
        return Network(shape, vocabulary, LexicalEncoder(shape, vocabulary))
    pretrained = Pretrained(saved_in / _ENCODER, weights=False) if saved_in else Pretrained(shape.encoder)
    domains = len(vocabulary.domains) if shape.domain_dim else 0
    return Network(shape, vocabulary, FineTunedEncoder(pretrained, domains))


def _weights_name(checkpoint: int) -> str:
    return f"{_WEIGHTS}{checkpoint}.safetensors"


def _plain_vocabulary(vocabulary: Vocabulary) -> dict[str, Any]:
    """The manifest calls the trees' inventory `labels`, and names the tasks there."""
    plain = asdict(vocabulary)
    plain["labels"] = dict(zip(plain.pop("tasks"), plain["outputs"].pop("trees")))
    return {key: value for key, value in plain.items() if key != "outputs" or value}


def _vocabulary(labels: dict[str, Any], outputs: dict[str, Any] | None = None, **inputs: Any) -> Vocabulary:
    return Vocabulary(**inputs, tasks=list(labels), outputs={"trees": list(labels.values()), **(outputs or {})})


def save_model(
    folder: Path,
    network: Network,
    checkpoints: Mapping[int, dict[str, Tensor]],
    routes: Mapping[str, Route],
    *,
    default: str,
    joint: int,
    tokeniser: Learned | None = None,
) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for update in sorted({joint, *(route.checkpoint for route in routes.values())}):
        with replacing(folder / _weights_name(update)) as scratch:
            scratch.touch()
            usual = scratch.stat().st_mode
            save_file(checkpoints[update], scratch)
            scratch.chmod(usual)  # safetensors makes its files private
    if isinstance(network.encoder, FineTunedEncoder):
        network.encoder.pretrained.save_description(folder / _ENCODER)
    if tokeniser:
        with replacing(folder / _TOKENISER) as scratch:
            scratch.write_bytes(tokeniser.to_bytes())
    manifest = {
        "architecture": asdict(network.shape),
        "routes": {name: asdict(route) for name, route in routes.items()},
        "default": default,
        "joint": joint,
        "vocabulary": _plain_vocabulary(network.vocabulary),
    }
    write_manifest(folder, manifest)


class SavedModel:
    """Opens a run directory or its `model` folder."""

    def __init__(self, path: str | Path) -> None:
        path = Path(path)
        self.folder = path if (path / MANIFEST).exists() else path / "model"
        if not (self.folder / MANIFEST).exists():
            hint = " Sweeps keep models only with save_model=true." if (path / "result.json").exists() else ""
            raise ModelError(f"There is no saved model in {path}.{hint}")
        try:
            self._read(read_manifest(self.folder))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(self.folder, f"{MANIFEST} lacks something ({error!r})") from None
        verify(self.folder, {name: value for name, value in self._checksums.items() if not name.startswith(_WEIGHTS)})

    def _read(self, manifest: dict[str, Any]) -> None:
        self.shape = Architecture(**manifest["architecture"])
        self.vocabulary = _vocabulary(**manifest["vocabulary"])
        self.routes = {name: Route(**route) for name, route in manifest["routes"].items()}
        self.default: str = manifest["default"]
        self.joint: int = manifest["joint"]
        self._checksums: dict[str, str] = dict(manifest["sha256"])

    def tokeniser(self, route: Route) -> Tokeniser | None:
        if _TOKENISER not in self._checksums:
            return None
        return Tokeniser(Learned.from_bytes((self.folder / _TOKENISER).read_bytes()), route.domain)

    def network(self, checkpoint: int) -> Network:
        path = self.folder / _weights_name(checkpoint)
        verify(self.folder, {path.name: self._checksums.get(path.name)})
        try:
            # The random start is overwritten at once, so the costly orthogonal one is skipped.
            shape = Architecture(**{**asdict(self.shape), "init": "uniform"})
            network = build_network(shape, self.vocabulary, self.folder)
            network.load_weights(load_file(path))
        except (RuntimeError, TypeError, ValueError, LookupError):
            raise damaged(self.folder, f"its weights do not fit {MANIFEST}") from None
        return network.eval()
