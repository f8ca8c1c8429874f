"""The Python interface to a saved model."""

import copy
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from conllu.models import Token, TokenList

from treeshift.parser.devices import one_thread, pick_device
from treeshift.parser.errors import DataError, ModelError, SettingsError
from treeshift.parser.formats import provenance
from treeshift.parser.formats.guessing import is_annotated, kind_of_records
from treeshift.parser.formats.token_lists import attributes, token_list
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.calibration import UNCALIBRATED, calibrated
from treeshift.parser.inference.chunks import chunks
from treeshift.parser.inference.joint import BELIEF, Member, predict_jointly
from treeshift.parser.inference.tag_check import require_known_tags
from treeshift.parser.kernels.compiling import plain_kernels
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.network.encoders.spelling import remember_spellings
from treeshift.parser.network.network import Network, predict
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.reading import stream_blocks
from treeshift.parser.scoring.columns import with_given
from treeshift.parser.sentence import COLUMNS, MAX_WORDS, UNKNOWN_HEAD, Annotation, Sentence, Tree
from treeshift.parser.storage.description import Route
from treeshift.parser.storage.hub import located
from treeshift.parser.storage.saved_model import SavedModel
from treeshift.parser.tokeniser.model import Tokeniser

log = logging.getLogger(__name__)

CONFIDENCE = "Confidence"
_FEW_WORDS = 100  # at the start of a stream, so many are parsed without the compiler
_SURROGATE = re.compile("[\ud800-\udfff]")
_OPENING = 10_000  # characters that tell a text's format
_BLANK = dict.fromkeys(COLUMNS)


class Parser:
    """A parser annotates text with one model, or with an ensemble. Make one with `Parser.load`."""

    def __init__(
        self, network: Network, route: Route, encoder: str | None = None, tokeniser: Tokeniser | None = None
    ) -> None:
        self.network, self.route, self.tokeniser = network, route, tokeniser
        shape = network.shape
        self.others: list[Parser] = []  # the rest of its ensemble
        self.any_tags = False
        self._frozen = None
        self._cache: FeatureCache | None = None
        if shape.frozen_model:
            self._frozen = FrozenFeatures.of(shape, network.device, encoder)
            if not self._frozen.matches(shape):
                raise ModelError(
                    f"{self._frozen.model} is not the transformer that this model was trained with: its word "
                    "vectors differ. Say where the original is with --encoder (in Python, encoder=)."
                )

    @classmethod
    def load(
        cls,
        run: str | Path,
        *,
        task: str | None = None,
        device: str = "auto",
        joint: bool = False,
        quantised: bool = False,
        encoder: str | None = None,
        others: str | Path | Sequence[str | Path] = (),
        any_tags: bool = False,
    ) -> "Parser":
        """Load a run directory, a model's folder, or OWNER/NAME from the Hugging Face hub.

        task: the treebank whose head and best checkpoint to use; by default the small one.
        joint: use the one checkpoint that was best for all treebanks together.
        quantised: parse with 8-bit weights, on the CPU.
        encoder: where the model's frozen transformer is now, if it has moved.
        others: further models, which make an ensemble with it. Each uses its own `task` if it lacks this one.
        any_tags: parse input whose tags are from another tag set than the model's, which is otherwise refused.
        """
        saved = SavedModel(located(run))
        route = saved.routes.get(task or saved.default)
        if route is None:
            raise SettingsError(f"This model has no task {task!r}. It has: {', '.join(saved.routes)}.")
        if quantised and device not in ("auto", "cpu"):
            raise SettingsError(f"Quantised parsing runs on the CPU, not on {device}.")
        if encoder and not saved.shape.frozen_model:
            raise SettingsError("This model has no frozen transformer, so `encoder` has no effect.")
        network = saved.network(saved.joint if joint else route.checkpoint)
        network.to(pick_device("cpu" if quantised else device))
        if quantised:
            from treeshift.parser.network.quantised import quantise  # it needs the compiler

            quantise(network, saved.shape.frozen_layers if saved.shape.thawed else 1)
        if network.device.type == "cpu":
            remember_spellings(network)
        parser = cls(network, route, encoder, saved.tokeniser(route))
        parser.any_tags = any_tags
        for place in [others] if isinstance(others, str | Path) else others:
            own = task if task and task in SavedModel(located(place)).routes else None
            parser.others.append(
                cls.load(place, task=own, device=device, joint=joint, quantised=quantised, any_tags=any_tags)
            )
        return parser

    @property
    def tag_column(self) -> str | None:
        """Return the column that the input must fill: "xpos", "upos", or None for a model that reads no tags."""
        return next(filter(None, (each.network.vocabulary.tag_column for each in (self, *self.others))), None)

    @property
    def is_small(self) -> bool:
        """Return whether threads would gain nothing in any of its networks, so that it uses one."""
        shapes = [each.network.shape for each in (self, *self.others)]
        return all(shape.is_small and not shape.has_transformer for shape in shapes)

    def share_features(self, cache: FeatureCache) -> bool:
        """Let the members that read this cache's transformer take their vectors from it, and return whether any do."""
        sharing = [each for each in (self, *self.others) if each._frozen and each._frozen.key == cache.features.key]
        for each in sharing:
            each._cache = cache
        return bool(sharing)

    def annotate(
        self,
        text: str,
        format: str | None = None,
        *,
        keep_tags: bool = False,
        offsets: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
    ) -> list[TokenList]:
        """Annotate text as `treeshift parse` does.

        format: "raw" (running text; a blank line ends a paragraph), "lines" (a sentence or post a line), or one of
            the tokenised "text", "vertical" and "conllu". By default CoNLL-U is recognised, and the rest is "raw".
        offsets: give each token TokenRange=START:END in MISC, so that it is text[START:END].
        keep_tags, keep_arcs: keep what CoNLL-U input has of these, and complete it.
        confidence: give each word Confidence=0.93 in MISC: the chance that its head and relation are right.
        """
        if not isinstance(text, str):
            raise DataError(f"annotate() takes one string, not {type(text).__name__}. For lists of words, use parse().")
        if found := _SURROGATE.search(text):
            raise DataError(f"The text has half of a surrogate pair at character {found.start():,}.")
        if (place := text.find("\x00")) >= 0:
            raise DataError(f"The text has a NUL at character {place:,}. Remove it first: text.replace('\\0', '').")
        if format is None:
            format = _format_of(text)
        blocks = iter([text if format in ("raw", "lines") else text.replace("\r\n", "\n")])
        options: dict[str, Any] = {"tag_column": self.tag_column, "tokeniser": self.tokeniser, "offsets": offsets}
        sentences = map(completed, stream_blocks(blocks, "The text", format, arcs=keep_arcs, **options), count(1))
        annotated = self.annotations(sentences, keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence)
        return [token_list(provenance.as_model_labelled(sentence), annotation) for sentence, annotation in annotated]

    def parse(self, sentences: Iterable[Any], tags: Iterable[Sequence[str]] | None = None) -> list[TokenList]:
        """Parse lists of words or `conllu` token lists into new token lists; the input is left as it is.

        tags: one list per sentence, for a model that reads tags and input that has none.
        """
        given = list(sentences)
        if isinstance(sentences, str | TokenList) or any(isinstance(item, str) for item in given):
            raise DataError('parse() takes a list of sentences, each a list of words: [["Hello", "there"]].')
        parsed = [_token_list(item) for item in given]
        words = [[token for token in tokens if isinstance(token["id"], int)] for tokens in parsed]
        if tags is not None:
            tag_lists = [list(row) for row in tags]
            if list(map(len, tag_lists)) != list(map(len, words)):
                raise DataError("tags must hold one list per sentence, with one tag per word.")
            for tokens, row in zip(words, tag_lists):
                for token, tag in zip(tokens, row):
                    token[self.tag_column or "xpos"] = tag
        inputs = [_sentence(tokens, number) for number, tokens in enumerate(words, 1)]
        for tokens, (_, annotation) in zip(words, self.annotations(inputs)):
            for token, *values in zip(tokens, *annotation.values()):
                token.update(zip(annotation, values))
                if "feats" in annotation:
                    token["feats"] = attributes(token["feats"])
        for sentence in parsed:
            sentence.metadata[provenance.KEY] = provenance.MODEL_LABELLED
        return parsed

    def annotations(
        self,
        sentences: Iterable[Sentence | None],
        *,
        keep_tags: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
        done: int = 0,
    ) -> Iterator[tuple[Sentence, Annotation]]:
        """Parse any number of sentences, in order and in constant memory, and yield each with its predicted columns.

        At a None, what has come so far is answered.

        done: how many sentences of this input came before, for messages.
        """
        if confidence and not done and not all(each.route.calibration for each in (self, *self.others)):
            log.warning("Warning: this model was saved without a calibration, so its confidence may be too high.")
        for chunk in chunks(sentences):
            filled = [sentence for sentence in chunk if len(sentence)]
            with plain_kernels(not done and sum(map(len, filled)) <= _FEW_WORDS), one_thread(self.is_small):
                found = iter(self._annotate(filled, done, keep_arcs=keep_arcs, beliefs=confidence))
            if confidence:
                found = map(self._with_confidence, filled, found)
            if keep_tags:
                found = map(with_given, filled, found)
            yield from ((sentence, next(found) if len(sentence) else {}) for sentence in chunk)
            done += len(chunk)

    def _require_tags(self, sentences: Sequence[Sentence], done: int) -> None:
        """Raise if the input lacks the tags that the model reads.

        A model whose training data had gaps in its tags accepts gaps too, but not their total absence.
        """
        column = self.network.vocabulary.tag_column
        bare = [number for number, sentence in enumerate(sentences) if column and not sentence.has_tags(column)]
        if column and bare and ("_" not in self.network.vocabulary.tags or (len(bare) == len(sentences) and not done)):
            line = sentences[bare[0]].line
            raise DataError(
                f"This model needs {column.upper()} tags, and sentence {done + bare[0] + 1}"
                f"{f' (line {line})' if line else ''} has none. Tag the input first, or train a model without "
                "tags (embedding=word, word_char or bert)."
            )
        if column and not self.any_tags:
            require_known_tags(sentences, column, self.network.vocabulary.tags)

    def _with_confidence(self, sentence: Sentence, annotation: Annotation) -> Annotation:
        calibration = np.mean([each.route.calibration or UNCALIBRATED for each in (self, *self.others)], 0).tolist()
        chances = calibrated(np.array(annotation[BELIEF]), calibration).tolist()
        others = (
            [i for i in old.split("|") if i != "_" and not i.startswith(f"{CONFIDENCE}=")]
            for old in sentence.column("misc")
        )
        misc = ["|".join([*items, f"{CONFIDENCE}={chance:.2f}"]) for items, chance in zip(others, chances)]
        return {**annotation, BELIEF: chances, "misc": misc}

    def _annotate(
        self, sentences: Sequence[Sentence], done: int, *, keep_arcs: bool, beliefs: bool
    ) -> list[Annotation]:
        features: dict[str, list[np.ndarray]] = {}
        members = [Member(each.network, each._examples(sentences, done, features)) for each in (self, *self.others)]
        if not (self.others or keep_arcs or beliefs):
            return predict(*members[0])
        given = [s.tree if s.heads else Tree([UNKNOWN_HEAD] * len(s), ["_"] * len(s)) for s in sentences]
        return predict_jointly(members, given=given if keep_arcs else None, beliefs=beliefs)

    def _examples(
        self, sentences: Sequence[Sentence], done: int, features: dict[str, list[np.ndarray]]
    ) -> list[Example]:
        """Encode the sentences. `features` keeps a frozen transformer's vectors for the other members that use it."""
        self._require_tags(sentences, done)
        examples = [self.network.vocabulary.encode(s, self.route.task, self.route.domain) for s in sentences]
        if self._frozen:
            if (key := self._frozen.key) not in features:
                source = self._cache.get if self._cache else self._frozen.compute
                features[key] = source([sentence.forms for sentence in sentences])
            for example, own in zip(examples, features[key]):
                example.features = own
        return examples


def _format_of(text: str) -> str:
    opening = text[:_OPENING]
    if is_annotated(opening):
        return "conllu"
    if kind := kind_of_records(opening, "", tables=False):
        raise DataError(f'The text is {kind}. Pass the texts that it holds; or, if it is meant as it is, format="raw".')
    return "raw"


def _token_list(item: Any) -> TokenList:
    if isinstance(item, TokenList):
        return copy.deepcopy(item)
    return TokenList([Token(_BLANK, id=number, form=form) for number, form in enumerate(item, 1)])


def _sentence(tokens: Sequence[Token], number: int) -> Sentence:
    if not 0 < len(tokens) <= MAX_WORDS:
        raise DataError(f"Sentence {number} has {len(tokens):,} words; it needs 1 to {MAX_WORDS:,}.")
    if not all(isinstance(token["form"], str) for token in tokens):
        raise DataError(f"Sentence {number} holds a word that is not a string.")
    for form in (token["form"] for token in tokens):
        if not form or any(character in form for character in "\t\n\r"):
            raise DataError(
                f"Sentence {number} has the word {form!r}. A word cannot be empty, or hold a tab or line end."
            )
    forms, upos, xpos = ([token.get(key) or "_" for token in tokens] for key in ("form", "upos", "xpos"))
    return Sentence.from_words(forms, upos=upos, xpos=xpos)
