"""The Python interface to a saved model."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from conllu.models import Token, TokenList

from treeshift.parser.errors import DataError
from treeshift.parser.formats import provenance
from treeshift.parser.formats.guessing import is_annotated, kind_of_records
from treeshift.parser.formats.token_lists import attributes, token_list
from treeshift.parser.inference.model import Model
from treeshift.parser.inference.stream import DEFAULTS, Parsed, ParseOptions, parse_stream
from treeshift.parser.network.boundaries import EncoderAdviser
from treeshift.parser.reading import stream_blocks, stream_unparsed
from treeshift.parser.sentence import COLUMNS, MAX_WORDS, Sentence
from treeshift.parser.storage.hub import located
from treeshift.parser.storage.saved_model import SavedModel
from treeshift.parser.tokeniser.model import Tokeniser

_SURROGATE = re.compile("[\ud800-\udfff]")
_OPENING = 10_000  # characters that tell a text's format
_BLANK = dict.fromkeys(COLUMNS)


class Parser:
    """A parser is one model or an ensemble, and a tokeniser. Make one with `Parser.load`."""

    def __init__(self, models: Sequence[Model], tokeniser: Tokeniser | None) -> None:
        self.models, self.tokeniser = models, tokeniser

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
        load = partial(Model.load, device=device, joint=joint, quantised=quantised, any_tags=any_tags)
        models = [load(saved, task, encoder=encoder)]
        for place in [others] if isinstance(others, str | Path) else others:
            other = SavedModel(located(place))
            models.append(load(other, task if task in other.routes else None))
        tokeniser = saved.tokeniser(models[0].route)
        if tokeniser and (boundaries := saved.boundaries()):
            tokeniser.adviser = EncoderAdviser(boundaries, models[0].transformer)
        return cls(models, tokeniser)

    @property
    def tag_column(self) -> str | None:
        """Return the column that the input must fill: "xpos", "upos", or None if no model reads tags."""
        return next((model.tag_column for model in self.models if model.tag_column), None)

    def read(
        self, path: str | Path, format: str | None = None, options: ParseOptions = DEFAULTS, *, live: bool = False
    ) -> Iterator[Sentence]:
        """Yield the sentences of a file, ready for `annotations`. If it is `live`, a pause may end a sentence."""
        return stream_unparsed(path, format, live=live, for_parsing=True, **self._reading(options))

    def split(self, text: str, format: str, options: ParseOptions = DEFAULTS) -> Iterator[Sentence]:
        """Yield the sentences of a text, ready for `annotations`."""
        return stream_blocks(iter([text]), "The text", format, **self._reading(options))

    def _reading(self, options: ParseOptions) -> dict[str, Any]:
        own = {"tag_column": self.tag_column, "tokeniser": self.tokeniser}
        return own | {"offsets": options.offsets, "arcs": options.keep_arcs}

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
        if format not in ("raw", "lines"):
            text = text.replace("\r\n", "\n")
        options = ParseOptions(keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence, offsets=offsets)
        return [token_list(*parsed) for parsed in self.annotations(self.split(text, format, options), options)]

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
        self, sentences: Iterable[Sentence | None], options: ParseOptions = DEFAULTS, *, done: int = 0
    ) -> Iterator[Parsed]:
        """Parse any number of sentences, in order and in constant memory, and yield each with its predicted columns.

        done: how many sentences of this input came before these.
        """
        return parse_stream(self.models, sentences, options, done)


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
