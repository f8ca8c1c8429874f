"""treeshift in a spaCy pipeline: `nlp.add_pipe("treeshift", config={"model": FOLDER})`."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from spacy.language import Language
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans, raise_error

from treeshift.parser.errors import SettingsError
from treeshift.parser.inference.stream import DEFAULTS
from treeshift.parser.model import Parser
from treeshift.parser.sentence import Annotation, Sentence
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.hub import located
from treeshift.parser.storage.sharing import copy_for_sharing, replacing_model

_COLUMNS = {"lemmas": "lemma", "pos": "upos", "tags": "xpos", "morphs": "feats", "deps": "deprel"}  # by Doc's names
Token.set_extension("words", default=None, force=True)


class _Token(NamedTuple):
    start: int
    stop: int
    head: int  # where that token starts
    values: dict[str, str]
    words: list[dict[str, Any]] | None = None


@Language.factory("treeshift", default_config={"model": None, "format": "raw", "task": None, "device": "auto"})
def make(nlp: Language, name: str, model: str | None, format: str, task: str | None, device: str) -> "Component":
    """Make the component from its config. spaCy calls this in `add_pipe`."""
    if model is None or format not in ("raw", "lines"):
        raise SettingsError('The component needs config={"model": FOLDER}, and its format is "raw" or "lines".')
    return Component(name, model, format, task, device)


class Component:
    """The spaCy component.

    It tokenises the text itself, so it should come first. A multiword token gets the annotation of its syntactic head.

    The model is loaded at its first use, because a saved pipeline brings its own copy after the component is made.
    """

    def __init__(self, name: str, model: str | Path, form: str, task: str | None, device: str) -> None:
        self.name, self.model, self.form, self.task, self.device = name, model, form, task, device
        self._error_handler: Callable[..., Any] = raise_error
        self._parser: Parser | None = None
        self._unpacked: tempfile.TemporaryDirectory[str] | None = None

    @property
    def parser(self) -> Parser:
        """Return the parser, which is loaded if it has not been."""
        if self._parser is None:
            parser = Parser.load(self.model, task=self.task, device=self.device)
            if parser.tokeniser is None:
                raise SettingsError("The component needs a model with a tokeniser. Train one with predict=all.")
            self._parser = parser
        return self._parser

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parser": None, "_unpacked": None}

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save the whole model in a pipeline's folder."""
        model, folder = Description(located(self.model)), Path(path)
        if folder.exists() and folder.samefile(model.folder):
            return
        with replacing_model(folder) as new:
            copy_for_sharing(model, new, model.routes)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Take the model that `to_disk` saved. A pipeline without one keeps the model that its config names."""
        if Path(path).exists():
            self.model, self._parser = Path(path).absolute(), None
        _ = self.parser
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Return the whole model as a zip archive."""
        with tempfile.TemporaryDirectory() as scratch:
            self.to_disk(Path(scratch, "model"))
            return Path(shutil.make_archive(f"{scratch}/packed", "zip", f"{scratch}/model")).read_bytes()

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Take the model that `to_bytes` returned."""
        self._unpacked = tempfile.TemporaryDirectory()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            archive.extractall(self._unpacked.name)
        return self.from_disk(self._unpacked.name)

    def set_error_handler(self, handler: Callable[..., Any]) -> None:
        """Take the function that `nlp.set_error_handler` was given."""
        self._error_handler = handler

    def get_error_handler(self) -> Callable[..., Any]:
        """Return the error handler, which spaCy calls itself for a single Doc."""
        return self._error_handler

    def __call__(self, doc: Doc) -> Doc:
        """Return a new, parsed Doc."""
        return self._parsed([doc])[0]

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Yield a new, parsed Doc for each one that comes in. One that fails goes to the error handler alone."""
        docs, _ = iter(docs), self.parser
        while some := list(islice(docs, batch_size)):
            yield from self._parsed_or_handled(some)

    def _parsed_or_handled(self, docs: list[Doc]) -> list[Doc]:
        try:
            return self._parsed(docs)
        except Exception as error:
            if len(docs) == 1:
                self._error_handler(self.name, self, docs, error)
                return []
        half = len(docs) // 2
        return [*self._parsed_or_handled(docs[:half]), *self._parsed_or_handled(docs[half:])]

    def _parsed(self, docs: Sequence[Doc]) -> list[Doc]:
        parses = self.parser.parse_texts([doc.text for doc in docs], self.form, DEFAULTS)
        return [
            _filled(doc, doc.text, [token for entry in parsed for token in _tokens(*entry)])
            for doc, parsed in zip(docs, parses)
        ]


def _tokens(sentence: Sentence, annotation: Annotation) -> Iterator[_Token]:
    """Yield a sentence's tokens. The words of a multiword token are those with the same place in the text."""
    heads, starts = annotation["head"], sentence.starts
    columns = {name: annotation[column] for name, column in _COLUMNS.items() if column in annotation}

    def depth(word: int) -> int:
        steps = 0
        while heads[word]:
            word, steps = heads[word] - 1, steps + 1
        return steps

    for start, group in groupby(range(len(sentence)), starts.__getitem__):
        top, *others = words = list(group)
        parts = None
        if others:
            top = min(words, key=depth)
            parts = [{"form": sentence.forms[n]} | {key: each[n] for key, each in annotation.items()} for n in words]
        values = {name: column[top] for name, column in columns.items()}
        if not heads[top]:
            values["deps"] = "ROOT"
        yield _Token(start, sentence.stops[top], starts[heads[top] - 1] if heads[top] else start, values, parts)


def _with_spaces(text: str, tokens: Sequence[_Token]) -> Iterator[tuple[_Token, bool]]:
    """Yield each token, and whether a space follows it. Other white space is a token too, as in spaCy."""
    at, head = 0, tokens[0].start if tokens else 0
    for token in [*tokens, None]:
        if at < (start := token.start if token else len(text)):
            yield _Token(at, start, head, {"pos": "SPACE", "deps": "dep"}), False
        if token:
            yield token, (space := text[token.stop : token.stop + 1] == " ")
            at, head = token.stop + space, token.start


def _filled(old: Doc, text: str, parsed: Sequence[_Token]) -> Doc:
    pairs = list(_with_spaces(text, parsed))
    tokens, spaces = [token for token, _ in pairs], [space for _, space in pairs]
    number = {token.start: place for place, token in enumerate(tokens)}
    columns = {name: [token.values.get(name, "") for token in tokens] for name in _COLUMNS}
    columns["pos"] = [tag if tag in IDS else "" for tag in columns["pos"]]
    words, heads = [text[token.start : token.stop] for token in tokens], [number[token.head] for token in tokens]
    doc = Doc(old.vocab, words, spaces, heads=heads, **columns)
    doc._context, doc.cats = old._context, old.cats
    doc.user_data.update(old.user_data)
    for place, token in enumerate(tokens):
        if token.words:
            doc[place]._.words = token.words
    _carry_spans(old, doc)
    return doc


def _carry_spans(old: Doc, doc: Doc) -> None:
    """Keep the entities and spans of earlier components, each widened to whole new tokens."""

    def moved(spans: Iterable[Span]) -> list[Span]:
        found = (
            doc.char_span(
                span.start_char, span.end_char, span.label, span.kb_id, alignment_mode="expand", span_id=span.id
            )
            for span in spans
        )
        return [span for span in found if span is not None]

    if old.ents:
        doc.ents = filter_spans(moved(old.ents))
    for name, group in old.spans.items():
        doc.spans[name] = moved(group)
