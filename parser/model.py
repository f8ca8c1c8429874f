"""The Python interface to a saved model."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from conllu.models import Token, TokenList

from treeshift.parser.errors import DataError, TreeshiftError
from treeshift.parser.formats import provenance
from treeshift.parser.formats.documents import BATCH_SIZE, Document
from treeshift.parser.formats.guessing import format_of_string
from treeshift.parser.formats.token_lists import attributes, token_list
from treeshift.parser.inference.inputs import Reader
from treeshift.parser.inference.loaded_model import Model
from treeshift.parser.inference.stream import DEFAULTS, Parsed, ParseOptions, parse_stream, with_comments
from treeshift.parser.network.boundaries import TransformerScorer
from treeshift.parser.sentence import COLUMNS, MAX_WORDS, Sentence
from treeshift.parser.storage.hub import located
from treeshift.parser.storage.pickling import ModelPlace
from treeshift.parser.storage.saved_model import SavedModel
from treeshift.parser.system.batches import in_batches
from treeshift.parser.system.devices import avoid_threads_after_fork, is_forked_from_gpu
from treeshift.parser.system.garbage_collection import collector_paused
from treeshift.parser.tokeniser.splitting import Splitter
from treeshift.parser.tokeniser.tokeniser import Tokeniser

_SURROGATE = re.compile("[\ud800-\udfff]")
_BLANK = dict.fromkeys(COLUMNS)
_SLOW_BATCH_SIZE = BATCH_SIZE // 4  # so that a batch takes a transformer on a CPU well under a minute


@dataclass(frozen=True)
class Loading:
    """How a parser was loaded: its models, and the other arguments of `Parser.load`."""

    places: tuple[ModelPlace, ...]
    options: tuple[tuple[str, Any], ...]


class Parser:
    """A parser is one model or an ensemble, and a tokeniser. Make one with `Parser.load`."""

    def __init__(self, models: Sequence[Model], tokeniser: Tokeniser | None, loading: Loading | None = None) -> None:
        self.models, self.tokeniser, self.loading = models, tokeniser, loading

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the parser as its models' files. Each process loads them once, however often it unpickles them."""
        if self.loading is None:
            raise TypeError("Only a parser that Parser.load has made can be pickled.")
        self.loading = replace(self.loading, places=tuple(place.carried() for place in self.loading.places))
        return _unpickled, (self.loading,)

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
        trust: str | Sequence[str] = (),
    ) -> "Parser":
        """Load a run directory, a model's folder, or OWNER/NAME from the Hugging Face hub.

        task: the treebank whose head and best checkpoint to use; by default the small one.
        joint: use the one checkpoint that was best for all treebanks together.
        quantised: parse with 8-bit weights, on the CPU.
        encoder: where the model's frozen transformer is now, if it has moved.
        others: further models, which make an ensemble with it. Each uses its own `task` if it lacks this one.
        any_tags: parse input whose tags are from another tag set than the model's, which is otherwise refused.
        trust: the Python modules that a model with a custom encoder may import. Without it, such a model is refused.
        """
        avoid_threads_after_fork()
        trust = (trust,) if isinstance(trust, str) else tuple(trust)
        saved = SavedModel(located(run))
        places = [ModelPlace.of(run, saved)]
        load = partial(Model.load, device=device, joint=joint, quantised=quantised, any_tags=any_tags, trust=trust)
        models = [load(saved, task, encoder=encoder)]
        for place in [others] if isinstance(others, str | Path) else others:
            other = SavedModel(located(place))
            models.append(load(other, task if task in other.routes else None))
            places.append(ModelPlace.of(place, other))
        tokeniser = saved.tokeniser(models[0].route)
        if tokeniser and (boundaries := saved.boundaries()):
            tokeniser.boundary_scorer = TransformerScorer(boundaries, models[0].transformer, models[0].route.domain)
        if encoder and Path(encoder).exists():
            encoder = str(Path(encoder).absolute())
        options: dict[str, Any] = {"task": task, "device": device, "joint": joint, "quantised": quantised}
        options |= {"encoder": encoder, "any_tags": any_tags, "trust": trust}
        return cls(models, tokeniser, Loading(tuple(places), tuple(options.items())))

    @property
    def tag_column(self) -> str | None:
        """Return the column that the input must fill: "xpos", "upos", or None if no model reads tags."""
        return next((model.tag_column for model in self.models if model.tag_column), None)

    @property
    def batch_size(self) -> int:
        """Return how many characters are best parsed at once."""
        is_slow = any(m.network.shape.has_transformer and m.network.device.type == "cpu" for m in self.models)
        return _SLOW_BATCH_SIZE if is_slow else BATCH_SIZE

    def reader(self, format: str | None = None, options: ParseOptions = DEFAULTS) -> Reader:
        """Return a reader of input for this parser."""
        own: dict[str, Any] = {"tokeniser": self.tokeniser, "tag_column": self.tag_column, "for_parsing": True}
        return Reader(format=format, arcs=options.keep_arcs, offsets=options.offsets, **own)

    def read(self, path: str | Path, format: str | None = None, options: ParseOptions = DEFAULTS) -> Iterator[Sentence]:
        """Yield the sentences of a file, ready for `annotations`."""
        return self.reader(format, options).unparsed(path)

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
        confidence: give each word Confidence=0.93 in MISC: the probability that its head and relation are right.
        """
        if not isinstance(text, str):
            raise DataError(
                f"annotate() takes one string, not {type(text).__name__}. For many texts, use pipe(); for lists of "
                "words, use parse()."
            )
        options = ParseOptions(keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence, offsets=offsets)
        documents = _documents(self.reader(format, options), text, "The text")
        return [token_list(*parsed) for own in self.parse_documents(documents, options) for parsed in own]

    def pipe(
        self,
        texts: Iterable[str],
        format: str | None = None,
        *,
        keep_tags: bool = False,
        offsets: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
    ) -> Iterator[list[TokenList]]:
        """Yield what `annotate` gives for each text, in order. It reads only a batch ahead, and is much faster."""
        if isinstance(texts, str):
            raise DataError("pipe() takes many texts, such as a list of strings. For one, use annotate().")
        options = ParseOptions(keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence, offsets=offsets)
        return ([token_list(*parsed) for parsed in own] for own in self.parse_texts(texts, format, options))

    def parse_texts(self, texts: Iterable[str], format: str | None, options: ParseOptions) -> Iterator[list[Parsed]]:
        """Yield each text's sentences with their predicted columns.

        An invalid text raises after the earlier ones are yielded.
        """
        reader, errors = self.reader(format, options), list[TreeshiftError]()

        def until_an_error() -> Iterator[list[Document]]:
            try:
                yield from (_documents(reader, text, f"Text {number}") for number, text in enumerate(texts, 1))
            except TreeshiftError as error:
                errors.append(error)

        for batch in in_batches(until_an_error(), lambda text: max(1, sum(d.size for d in text)), self.batch_size):
            parsed = iter(self.parse_documents(list(chain.from_iterable(batch)), options))
            for documents in batch:
                yield list(chain.from_iterable(islice(parsed, len(documents))))
        if errors:
            raise errors[0]

    @collector_paused()
    def parse_documents(
        self, documents: Sequence[Document], options: ParseOptions = DEFAULTS, *, mark: str = ""
    ) -> list[list[Parsed]]:
        """Tokenise and parse a batch of documents, and return the parses of each. `Splitter` explains the `mark`."""
        self._adjust_to_fork()
        if self.tokeniser:
            split = Splitter(self.tokeniser, offsets=options.offsets, mark=mark).split(documents)
        else:
            split = [[document.sentence] for document in documents if document.sentence is not None]
        sentences = [with_comments(each, document, options) for document, own in zip(documents, split) for each in own]
        done = documents[0].number - 1 if documents else 0
        parsed = self.annotations(sentences, replace(options, valid=False), done=done)
        return [list(islice(parsed, len(own))) for own in split]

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
        self, sentences: Iterable[Sentence], options: ParseOptions = DEFAULTS, *, done: int = 0
    ) -> Iterator[Parsed]:
        """Parse any number of sentences, in order and in constant memory, and yield each with its predicted columns.

        Every other parsing method ends here. `done` is how many sentences of this input came before these.
        """
        self._adjust_to_fork()
        return parse_stream(self.models, sentences, options, done)

    def _adjust_to_fork(self) -> None:
        """In a forked process, switch to one CPU thread, since the parent's threads and GPU cannot be used."""
        avoid_threads_after_fork()
        if self.loading and is_forked_from_gpu() and self.models[0].network.device.type != "cpu":
            on_cpu = _loaded_again(self.loading, on_cpu=True)
            self._left_behind = self.models  # freeing the parent's tensors would call CUDA
            self.models, self.tokeniser = on_cpu.models, on_cpu.tokeniser


def _unpickled(loading: Loading) -> Parser:
    return _loaded_again(loading, on_cpu=is_forked_from_gpu())


@lru_cache(maxsize=2)
def _loaded_again(loading: Loading, *, on_cpu: bool) -> Parser:
    options: dict[str, Any] = dict(loading.options) | ({"device": "cpu"} if on_cpu else {})
    with ExitStack() as stack:
        first, *others = (stack.enter_context(place.opened()) for place in loading.places)
        parser = Parser.load(first, others=others, **options)
        for model in parser.models:
            if model.frozen:
                model.transformer()  # it may be among the files, which are about to go
    parser.loading = loading
    return parser


def _documents(reader: Reader, text: str, name: str) -> list[Document]:
    if not isinstance(text, str):
        raise DataError(f"{name} is {type(text).__name__}, not a string.")
    if found := _SURROGATE.search(text):
        raise DataError(f"{name} has half of a surrogate pair at character {found.start():,}.")
    if (place := text.find("\x00")) >= 0:
        raise DataError(f"{name} has a NUL at character {place:,}. Remove it first: text.replace('\\0', '').")
    form = reader.format or format_of_string(text)
    if form not in ("raw", "lines"):
        text = text.replace("\r\n", "\n")
    return list(reader.text([text], name, form))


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
