"""Tokenisers, trained once for each set of training sentences."""

import inspect
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path

from treeshift.experiments.data.caches import made_once
from treeshift.experiments.data.digests import digest
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser.network.boundaries import Boundaries, Reading, readings
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.network.encoders.pretrained import transformer_in
from treeshift.parser.network.network import Network
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.saved_model import SavedModel
from treeshift.parser.tokeniser import learning
from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.weights import TokeniserWeights
from treeshift.parser.training import boundaries, gold_text

log = logging.getLogger(__name__)


Domains = Sequence[Sequence[Sentence]]


def tokeniser_for(domains: Domains, start: Description | None = None) -> TokeniserWeights:
    """Return a tokeniser trained on these domains, initialised from that of the warm-start model `start`."""

    def learn() -> bytes:
        log.info("Training the tokeniser.")
        begin = (start.tokeniser_weights(), start.route.domain) if start else ()
        return learning.learn(domains, *begin).to_bytes()

    return made_once("tokenisers", _key(domains, start.contents if start else ""), learn, TokeniserWeights.from_bytes)


def boundaries_for(spec: RunSpec, domains: Domains, network: Network, cache: FeatureCache | None) -> Boundaries | None:
    """Return the boundary classifier over the run's transformer, if it improves the tokeniser.

    A warm start whose transformer stays frozen keeps its model's.
    """
    if not spec.config.embedding.transformer:
        return None
    if cache and spec.start:
        if inherited := SavedModel(spec.start.folder).boundaries():
            inherited.narrow_to(spec.start.route.domain)
        return inherited

    def read(features: Features, atoms: Atoms) -> list[Reading]:
        if cache:
            return readings(cache.features.encoder, features, atoms)
        with network.autocast():
            return readings(transformer_in(network).eval(), features, atoms)

    def learn() -> bytes:
        encoder = cache.features.encoder if cache else transformer_in(network)
        found = boundaries.learn_boundaries(domains, read) if encoder.tokenizer.is_fast else None
        return zlib.compress(found.to_bytes() if found else b"", 1)

    def load(content: bytes) -> Boundaries | None:
        weights = zlib.decompress(content)
        return Boundaries.from_bytes(weights) if weights else None

    return made_once("tokenisers", _key(domains, cache.folder.name), learn, load) if cache else load(learn())


def _key(domains: Domains, other: str) -> str:
    """Return a tokeniser's cache key: a digest of its training sentences and of the training code."""
    sources = [
        *Path(learning.__file__).parent.glob("*.py"),
        Path(boundaries.__file__),
        Path(gold_text.__file__),
        Path(inspect.getfile(Boundaries)),
    ]
    code = [path.read_text("utf-8") for path in sorted(sources)]
    return digest([*code, *(digest(sentence.text for sentence in domain) for domain in domains), other])
