"""Tokenisers, trained once for each set of training sentences."""

import logging
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from treeshift.experiments.data.caches import cache_root
from treeshift.experiments.data.digests import digest
from treeshift.parser.files import replacing
from treeshift.parser.locks import locked
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser import learning
from treeshift.parser.tokeniser.model import Learned

log = logging.getLogger(__name__)


def tokeniser_for(domains: Sequence[Sequence[Sentence]]) -> Learned:
    code = [path.read_text("utf-8") for path in sorted(Path(learning.__file__).parent.glob("*.py"))]
    entry = cache_root() / "tokenisers" / digest([*code, *(digest(s.text for s in domain) for domain in domains)])
    with ExitStack() as stack:
        with suppress(OSError):  # a cache that cannot be written is no error
            entry.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(entry.with_suffix(".lock")))
        with suppress(OSError, zlib.error):
            return Learned.from_bytes(entry.read_bytes())
        log.info("Training the tokeniser.")
        learned = learning.learn(domains)
        with suppress(OSError), replacing(entry) as scratch:
            scratch.write_bytes(learned.to_bytes())
        return learned
