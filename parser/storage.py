"""A model on disk: versioned JSON beside safetensors, with no pickle and no training data."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from treeshift.parser.errors import ModelError
from treeshift.parser.files import replacing, write_json
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.encoders.finetuned import FineTunedEncoder
from treeshift.parser.network.encoders.lexical import LexicalEncoder
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.network import Network
from treeshift.parser.vocabulary import Vocabulary

FORMAT = 1
_MANIFEST, _ENCODER = "model.json", "encoder"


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


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _weights_name(checkpoint: int) -> str:
    return f"weights-{checkpoint}.safetensors"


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
) -> None:
    """The manifest comes last, so a folder that has one is whole."""
    shutil.rmtree(folder, ignore_errors=True)
    checksums = {}
    for update in sorted({joint, *(route.checkpoint for route in routes.values())}):
        path = folder / _weights_name(update)
        with replacing(path) as scratch:
            save_file(checkpoints[update], scratch)
        checksums[path.name] = _checksum(path)
    if isinstance(network.encoder, FineTunedEncoder):
        network.encoder.pretrained.save_description(folder / _ENCODER)
    manifest = {
        "format": FORMAT,
        "architecture": asdict(network.shape),
        "routes": {name: asdict(route) for name, route in routes.items()},
        "default": default,
        "joint": joint,
        "sha256": checksums,
        "vocabulary": _plain_vocabulary(network.vocabulary),
    }
    write_json(folder / _MANIFEST, manifest)


class SavedModel:
    """Opens a run directory or its `model` folder."""

    def __init__(self, path: str | Path) -> None:
        path = Path(path)
        self.folder = path if (path / _MANIFEST).exists() else path / "model"
        if not (self.folder / _MANIFEST).exists():
            hint = " Sweeps keep models only with save_model=true." if (path / "result.json").exists() else ""
            raise ModelError(f"There is no saved model in {path}.{hint}")
        try:
            self._read(json.loads((self.folder / _MANIFEST).read_text(encoding="utf-8")))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{self.folder / _MANIFEST} is damaged ({error!r}).") from None

    def _read(self, manifest: dict[str, Any]) -> None:
        if manifest["format"] > FORMAT:
            raise ModelError(
                f"{self.folder} has model format {manifest['format']}, which is newer than this "
                f"release reads ({FORMAT}). Upgrade treeshift."
            )
        self.shape = Architecture(**manifest["architecture"])
        self.vocabulary = _vocabulary(**manifest["vocabulary"])
        self.routes = {name: Route(**route) for name, route in manifest["routes"].items()}
        self.default: str = manifest["default"]
        self.joint: int = manifest["joint"]
        self._checksums: dict[str, str] = dict(manifest["sha256"])

    def network(self, checkpoint: int) -> Network:
        path = self.folder / _weights_name(checkpoint)
        if not path.exists() or _checksum(path) != self._checksums.get(path.name):
            raise ModelError(f"{path} is missing or damaged: it does not match its recorded checksum.")
        try:
            # The random start is overwritten at once, so the costly orthogonal one is skipped.
            shape = Architecture(**{**asdict(self.shape), "init": "uniform"})
            network = build_network(shape, self.vocabulary, self.folder)
            network.load_weights(load_file(path))
        except (RuntimeError, TypeError, ValueError):
            raise ModelError(f"{self.folder} is damaged: its weights do not fit {_MANIFEST}.") from None
        return network.eval()
