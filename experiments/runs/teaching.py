"""Teachers label a run's unlabelled text, once for all the runs that share it."""

import logging
import zlib
from collections.abc import Iterator, Sequence

import torch

from treeshift.experiments.data.caches import made_once
from treeshift.experiments.data.digests import digest
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.inference.stream import CHUNK_WORDS, Parsed
from treeshift.parser.model import Parser
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.sentence import Sentence, conllu_texts
from treeshift.parser.storage.description import Description
from treeshift.parser.system.batches import in_batches
from treeshift.parser.system.time_left import with_time_left

log = logging.getLogger(__name__)


def _with_progress(parser: Parser, sentences: Sequence[Sentence]) -> Iterator[Parsed]:
    """Yield the parses, and log the time left."""
    chunks = list(in_batches(sentences, len, CHUNK_WORDS))
    done = 0
    for chunk in with_time_left("Labelling", chunks, list(map(len, chunks))):
        yield from parser.annotations(chunk, done=done)
        done += len(chunk)


def labelled(
    sentences: Sequence[Sentence],
    teachers: Sequence[Description],
    device: torch.device,
    cache: FeatureCache | None,
    trust: Sequence[str] = (),
) -> list[Sentence]:
    """Return the sentences with the teachers' annotation.

    `cache` is the student's, which needs their features anyway.
    """

    def label() -> bytes:
        log.info("The teacher is labelling %s sentences.", f"{len(sentences):,}")
        parser = Parser.load(
            teachers[0].folder,
            device=str(device),
            others=[each.folder for each in teachers[1:]],
            any_tags=True,
            trust=trust,
        )
        for model in parser.models:
            if cache and model.frozen and model.frozen.key == cache.features.key:
                model.cache = cache
                cache.get(list(map(model.network.vocabulary.forms_of, sentences)))  # at once, so that batches are full
        return zlib.compress("".join(conllu_texts(_with_progress(parser, sentences))).encode(), 1)

    def load(content: bytes) -> list[Sentence]:
        lines = enumerate(zlib.decompress(content).decode().split("\n"), 1)
        return list(stream_conllu(lines, "The teacher's output", [], trees=True))

    key = digest([*(teacher.contents for teacher in teachers), *(sentence.text for sentence in sentences)])
    return made_once("labels", key, label, load)
