"""The one way from sentences to their parses, for every command and every Python interface."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treeshift.parser.formats.documents import Document
from treeshift.parser.formats.provenance import as_model_labelled
from treeshift.parser.formats.valid import completed, escaped_id, newdoc_comment, with_comment
from treeshift.parser.inference.calibration import UNCALIBRATED, calibrated
from treeshift.parser.inference.joint import Member, predict_jointly
from treeshift.parser.inference.loaded_model import Features, Model
from treeshift.parser.kernels.compiling import plain_kernels
from treeshift.parser.network.network import predict
from treeshift.parser.scoring.columns import with_given
from treeshift.parser.sentence import BELIEF, UNKNOWN_HEAD, Annotation, Sentence, Tree
from treeshift.parser.system.batches import in_batches
from treeshift.parser.system.devices import one_thread
from treeshift.parser.system.garbage_collection import collector_paused

CONFIDENCE = "Confidence"
CHUNK_WORDS = 25_000  # parsed at once: enough to sort by length, and little enough to keep memory flat
_FEW_WORDS = 100  # at the start of a stream, so many are parsed without the compiler


@dataclass(frozen=True, kw_only=True)
class ParseOptions:
    """What parsing keeps of its input, and what it adds to the output besides the predicted columns."""

    keep_tags: bool = False  # the input's tags, features and lemmas
    keep_arcs: bool = False  # the input's heads and relations
    confidence: bool = False  # in MISC, the probability that a word's head and relation are right
    offsets: bool = False  # in MISC, a token's place in raw text
    valid: bool = True  # `sent_id` and `text`, and no empty nodes


DEFAULTS = ParseOptions()


class Parsed(NamedTuple):
    """A sentence, marked as model-labelled, with its predicted columns."""

    sentence: Sentence
    annotation: Annotation


def parse_stream(
    models: Sequence[Model], sentences: Iterable[Sentence], options: ParseOptions, done: int = 0
) -> Iterator[Parsed]:
    """Parse any number of sentences, in order and in constant memory.

    done: how many sentences of this input came before these.
    """
    if options.confidence:
        for model in models:
            model.warn_if_uncalibrated()
    for chunk in in_batches(sentences, len, CHUNK_WORDS):
        annotations = iter(_annotate(models, [sentence for sentence in chunk if len(sentence)], options, done))
        for number, sentence in enumerate(chunk, done + 1):
            if options.valid:
                sentence = completed(sentence, str(number))
            yield Parsed(as_model_labelled(sentence), next(annotations) if len(sentence) else {})
        done += len(chunk)


def with_comments(sentence: Sentence, document: Document, options: ParseOptions) -> Sentence:
    """Give a pre-tokenised sentence the `sent_id`, `text` and `newdoc` comments that raw text gets."""
    if document.sentence is None or not options.valid:
        return sentence
    sentence = completed(sentence, document.id)
    if document.unique_id:
        sentence = with_comment(sentence, "sent_id", escaped_id(document.unique_id))
    if document.opens_file and "# newdoc" not in sentence.text:
        return replace(sentence, text=f"{newdoc_comment(document.file)}\n{sentence.text}")
    return sentence


@collector_paused()
def _annotate(models: Sequence[Model], sentences: list[Sentence], options: ParseOptions, done: int) -> list[Annotation]:
    few = not done and sum(map(len, sentences)) <= _FEW_WORDS
    with plain_kernels(few), one_thread(all(model.is_small for model in models)):
        features: Features = {}
        members = [Member(model.network, model.examples(sentences, done, features)) for model in models]
        if len(members) == 1 and not options.keep_arcs and not options.confidence:
            annotations = predict(*members[0])
        else:
            given = [_given_tree(sentence) for sentence in sentences] if options.keep_arcs else None
            annotations = predict_jointly(members, given=given, beliefs=options.confidence)
    if options.confidence:
        calibration = np.mean([model.route.calibration or UNCALIBRATED for model in models], 0).tolist()
        annotations = [_with_confidence(*pair, calibration) for pair in zip(sentences, annotations)]
    if options.keep_tags:
        annotations = list(map(with_given, sentences, annotations))
    return annotations


def _given_tree(sentence: Sentence) -> Tree:
    return sentence.tree if sentence.heads else Tree([UNKNOWN_HEAD] * len(sentence), ["_"] * len(sentence))


def _with_confidence(sentence: Sentence, annotation: Annotation, calibration: Sequence[float]) -> Annotation:
    probabilities = calibrated(np.array(annotation[BELIEF]), calibration).tolist()
    misc = []
    for old, probability in zip(sentence.column("misc"), probabilities):
        kept = [item for item in old.split("|") if item != "_" and not item.startswith(f"{CONFIDENCE}=")]
        misc.append("|".join([*kept, f"{CONFIDENCE}={probability:.2f}"]))
    return {**annotation, BELIEF: probabilities, "misc": misc}
