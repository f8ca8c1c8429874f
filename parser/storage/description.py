"""What a saved model is, read without torch."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from treeshift.parser import migrations
from treeshift.parser.errors import ModelError
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.storage.manifest import MANIFEST, damaged, read_manifest, verify
from treeshift.parser.tokeniser.tokeniser import Tokeniser
from treeshift.parser.tokeniser.weights import TokeniserWeights

WEIGHTS, TOKENISER = "weights-", "tokeniser.safetensors.z"
WITH_MODEL = "+model"  # ends the name of a run's second directory
SEEN = "seen.txt"  # fingerprints of the sentences behind the model
ENCODER = "encoder"  # the folder of a transformer that comes with the model
OWN_ENCODER = f"./{ENCODER}"  # how the manifest names a frozen one there


@dataclass(frozen=True)
class Route:
    """The task head, domain embedding and checkpoint with which a model parses as one treebank."""

    task: int
    domain: int
    checkpoint: int  # the update at which it was taken
    calibration: Sequence[float] | None = None  # of its confidence


def plain_vocabulary(vocabulary: Vocabulary) -> dict[str, Any]:
    """Return a vocabulary in the manifest's JSON form, in which the relations are stored by task under `labels`."""
    plain = asdict(vocabulary)
    plain["labels"] = dict(zip(plain.pop("tasks"), plain["outputs"].pop("trees")))
    return {key: value for key, value in plain.items() if key != "outputs" or value}


def _vocabulary(labels: dict[str, Any], outputs: dict[str, Any] | None = None, **inputs: Any) -> Vocabulary:
    return Vocabulary(**inputs, tasks=list(labels), outputs={"trees": list(labels.values()), **(outputs or {})})


def model_folder(place: Path) -> Path:
    """Return the folder of the model that a path stands for, or raise if there is none."""
    for folder in (place, *models_of_run(place)):
        if (folder / MANIFEST).exists():
            return folder
    if not (place / "result.json").exists():
        raise ModelError(f"There is no saved model in {place}.")
    with suppress(ValueError, KeyError, TypeError):  # a run that scored a saved model names that model's run
        trained = place.absolute().with_name(json.loads((place / "result.json").read_bytes())["model"])
        for folder in models_of_run(trained):
            if (folder / MANIFEST).exists():
                return folder
    raise ModelError(f"There is no saved model in {place}. Sweeps keep models only with save_model=true.")


def models_of_run(directory: Path) -> list[Path]:
    """Return where a run's model may be. A finished run that is trained again for its model gets a second directory."""
    return [Path(f"{directory.absolute()}{WITH_MODEL}", "model"), directory / "model"]


class Description:
    """A saved model's metadata, without its weights. It opens a run directory or a model's folder."""

    def __init__(self, path: str | Path) -> None:
        self.folder = model_folder(Path(path))
        try:
            self._read(read_manifest(self.folder))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(self.folder, f"{MANIFEST} lacks something ({error!r})") from None
        light = [name for name in self.checksums if not name.endswith((".safetensors", ".bin"))]
        verify(self.folder, {name: self.checksums[name] for name in light})

    def _read(self, stored: dict[str, Any]) -> None:
        manifest = migrations.current_manifest(stored)
        self.shape = Architecture(**manifest["architecture"])
        if self.shape.frozen_model == OWN_ENCODER:
            self.shape = replace(self.shape, frozen_model=str(self.folder.absolute() / ENCODER))
        self.recipe: str | None = manifest["recipe"]
        self.vocabulary = _vocabulary(**manifest["vocabulary"])
        self.routes = {name: Route(**route) for name, route in manifest["routes"].items()}
        self.default: str = manifest["default"]
        self.joint: int = manifest["joint"]
        self.checksums: dict[str, str] = dict(manifest["sha256"])
        self.contents = hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:16]
        # Its run's name holds wherever that run is repeated. A model without a run goes by its contents.
        self.identity: str = manifest.get("run") or f"model-{self.contents}"
        # Figures label the runs that learn from it by this, which the folds of a cross-validation share.
        self.condition: str = (manifest.get("run") and manifest["condition"]) or self.identity

    @property
    def route(self) -> Route:
        """Return the route of the model's default task."""
        return self.routes[self.default]

    @property
    def has_tokeniser(self) -> bool:
        """Return whether the model can read raw text."""
        return TOKENISER in self.checksums

    def tokeniser_weights(self) -> TokeniserWeights | None:
        """Return the weights of the model's tokeniser, for all its domains, if it has one."""
        return TokeniserWeights.from_bytes((self.folder / TOKENISER).read_bytes()) if self.has_tokeniser else None

    def tokeniser(self, route: Route) -> Tokeniser | None:
        """Return the tokeniser with the conventions of a route's domain, if the model has one."""
        learned = self.tokeniser_weights()
        return Tokeniser(learned, route.domain, self.vocabulary.alphabet) if learned else None
