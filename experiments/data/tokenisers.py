"""Tokenisers, trained once for each set of training sentences."""

import logging
from collections.abc import Sequence
from pathlib import Path

from treeshift.experiments.data.caches import made_once
from treeshift.experiments.data.digests import digest
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description
from treeshift.parser.tokeniser import learning
from treeshift.parser.tokeniser.model import TokeniserWeights

log = logging.getLogger(__name__)


def tokeniser_for(domains: Sequence[Sequence[Sentence]], start: Description | None = None) -> TokeniserWeights:
    """Return a tokeniser for these domains' sentences, which goes on from that of `start`."""

    def learn() -> bytes:
        log.info("Training the tokeniser.")
        begin = (start.tokeniser_weights(), start.route.domain) if start else ()
        return learning.learn(domains, *begin).to_bytes()

    code = [path.read_text("utf-8") for path in sorted(Path(learning.__file__).parent.glob("*.py"))]
    texts = [digest(sentence.text for sentence in domain) for domain in domains]
    return made_once(
        "tokenisers", digest([*code, *texts, start.contents if start else ""]), learn, TokeniserWeights.from_bytes
    )
