"""The one reader of what is to be parsed: text, records or CoNLL-U, as documents and as sentences."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.formats.csv_records import names_text_field, stream_csv_records
from treeshift.parser.formats.documents import BATCH_SIZE, Document
from treeshift.parser.formats.guessing import (
    is_annotated,
    kind_of_records,
    open_text,
    read_opening,
    records_by_name,
    refusal,
)
from treeshift.parser.formats.json_records import stream_json_records
from treeshift.parser.formats.passages import USE_RAW, stream_lines, stream_paragraphs
from treeshift.parser.formats.plain import stream_text, stream_vertical
from treeshift.parser.formats.problems import EMPTY, MOST_SHOWN, TOO_LONG, Problem, describe
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.formats.textfile import display_name, lines_of, text_blocks
from treeshift.parser.formats.trees import Leniency
from treeshift.parser.formats.untokenised import require_tokenised
from treeshift.parser.sentence import MAX_WORDS, Sentence
from treeshift.parser.system.batches import in_batches

if TYPE_CHECKING:
    from treeshift.parser.tokeniser.tokeniser import Tokeniser

RECORD_READERS = {"jsonl": stream_json_records, "csv": stream_csv_records}
_TOKENISED = ("conllu", "text", "vertical")
FORMATS = ("conllu", "raw", "lines", "text", "vertical", *RECORD_READERS)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """A reader turns inputs into documents, for one model.

    Unless `format` says, records are known by the file's name and CoNLL-U by its looks. Anything else is "raw" with a
    tokeniser, and "text" without.
    """

    format: str | None = None
    records: RecordOptions = field(default_factory=RecordOptions)
    tokeniser: "Tokeniser | None" = None
    tag_column: str | None = None
    arcs: bool = False  # the trees of CoNLL-U are read too
    offsets: bool = False  # these are wanted, so the input must be untokenised
    for_parsing: bool = False  # refuse to guess "text" where it is plainly not tokenised
    skip: Callable[[Problem], None] | None = None  # if set, this is told of each broken document, and reading goes on

    def has_records(self, path: str | Path) -> bool:
        """Return whether a file is read as records."""
        return (self.format or records_by_name(path)) in RECORD_READERS

    def has_conllu(self, path: str | Path) -> bool:
        """Return whether a file is read as CoNLL-U."""
        if self.format:
            return self.format == "conllu"
        return is_annotated("".join(read_opening(text_blocks(path))), display_name(path))

    def file(
        self, path: str | Path, *, live: bool = False, on_read: Callable[[int], None] | None = None
    ) -> Iterator[Document]:
        """Yield the documents of a file. If it is `live`, a pause may end a paragraph.

        on_read: this is told how many of the file's bytes have been read.
        """
        name, form = display_name(path), self.format or records_by_name(path)
        blocks, opening = open_text(path, form, live=live, on_read=on_read)
        has_records = form == "jsonl" or (form == "csv" and names_text_field(opening, self.records))
        is_in_doubt = self.format is None and not has_records
        if is_in_doubt and is_annotated(opening, name):
            form = "conllu"
        elif is_in_doubt and kind_of_records(opening, name, tables=True) == "TSV":
            raise DataError(refusal("TSV", name))
        elif form is None and self.tokeniser:
            form = "raw"
        elif form is None:
            form = "text"
            if self.for_parsing:
                require_tokenised(opening, name)
        yield from self.text(blocks, name, form, live=live)

    def text(self, blocks: Iterable[str], name: str, form: str, *, live: bool = False) -> Iterator[Document]:
        """Yield the documents of a text in one of FORMATS.

        After a problem nothing more is yielded, but more is checked, so that one error lists many.
        """
        self._require_suitable(name, form)
        problems: list[Problem] = []
        number = 0
        for document in self._documents(blocks, name, form, problems, live):
            is_too_long = len(document.text) > MAX_WORDS and self._is_too_long(document)
            if is_too_long:
                remedy = USE_RAW if document.kind == "line" else "Leave out --no-split"
                problems.append(Problem(name, document.line, "", f"{TOO_LONG}. {remedy}"))
            if problems:
                self._pass_over(problems)
            if not problems and not is_too_long:
                number += 1
                document.number = number
                yield document
            elif len(problems) >= MOST_SHOWN:
                break
        self._pass_over(problems)
        if problems:
            raise DataError(describe(problems[:MOST_SHOWN]) + _remedy(form, problems))

    def _require_suitable(self, name: str, form: str) -> None:
        if form not in FORMATS:
            raise SettingsError(f"The format must be one of {', '.join(FORMATS)}, got {form!r}.")
        if self.arcs and form != "conllu":
            raise SettingsError(f"Only CoNLL-U has arcs to keep, and {name} is read as {form}.")
        if form in _TOKENISED and self.offsets:
            raise SettingsError(f"Offsets are for untokenised text and records, and {name} is read as {form}.")
        if form not in _TOKENISED and self.tokeniser is None:
            raise SettingsError(
                f"This model has no tokeniser, which the format {form} needs. Train one with predict=all, or give "
                "it one tokenised sentence a line, as the format text."
            )

    def _documents(
        self, blocks: Iterable[str], name: str, form: str, problems: list[Problem], live: bool
    ) -> Iterator[Document]:
        if form in RECORD_READERS:
            return RECORD_READERS[form](blocks, name, problems, self.records)
        if form == "lines":
            return stream_lines(blocks, name, problems)
        if form == "raw":
            return stream_paragraphs(blocks, name, problems, live=live, split=self.records.split)
        sentences = self._tokenised(blocks, name, form, problems, live)
        return (
            Document("sentence", sentence.comment("sent_id") or str(number), sentence.line, sentence=sentence)
            for number, sentence in enumerate(sentences, 1)
        )

    def _tokenised(
        self, blocks: Iterable[str], name: str, form: str, problems: list[Problem], live: bool
    ) -> Iterator[Sentence]:
        lines = lines_of(blocks, name)
        if form == "conllu":
            leniency = Leniency(partial=True, bare=True)
            return stream_conllu(lines, name, problems, trees=self.arcs, leniency=leniency, live=live)
        if form == "text":
            return map(self._divided, stream_text(lines, name, problems))
        return map(self._divided, stream_vertical(lines, name, problems, self.tag_column))

    def _divided(self, sentence: Sentence) -> Sentence:
        """Return a tokenised sentence with its multiword tokens split into words, unless it already has tags."""
        if self.tokeniser is None or sentence.has_tags("upos") or sentence.has_tags("xpos"):
            return sentence
        if not (words := self.tokeniser.divide(sentence.forms)):
            return sentence
        return Sentence.from_tokens(sentence.forms, words, ["_"] * len(sentence), [], sentence.line)

    def _is_too_long(self, document: Document) -> bool:
        if self.tokeniser is None or not document.is_one_sentence:
            return False
        (found,) = self.tokeniser.split([document.text], sentences=False)
        return any(tokens.word_count > MAX_WORDS for tokens in found)

    def _pass_over(self, problems: list[Problem]) -> None:
        if self.skip:
            for problem in problems:
                self.skip(problem)
            problems.clear()

    def sentences(self, documents: Iterable[Document]) -> Iterator[Sentence]:
        """Yield the sentences of one input's documents."""
        if self.tokeniser is None:
            yield from (document.sentence for document in documents if document.sentence is not None)
            return
        from treeshift.parser.tokeniser.splitting import Splitter  # reading alone needs no numpy

        splitter = Splitter(self.tokeniser, offsets=self.offsets)
        for batch in in_batches(documents, attrgetter("size"), BATCH_SIZE):
            for sentences in splitter.split(batch):
                yield from sentences

    def unparsed(self, path: str | Path) -> Iterator[Sentence]:
        """Yield the sentences of a file that must not be empty."""
        sentence = None
        for sentence in self.sentences(self.file(path)):
            yield sentence
        if sentence is None:
            raise DataError(f"{display_name(path)}, {EMPTY}")


def _remedy(form: str, problems: list[Problem]) -> str:
    """Return the advice for malformed input.

    A wrong encoding must be converted, since skipping would lose every accented record.
    """
    if form not in RECORD_READERS or any("iconv" in problem.message for problem in problems):
        return ""
    return "\n`treeshift parse --skip-bad` leaves out such records."


def stream_unparsed(path: str | Path, form: str | None = None) -> Iterator[Sentence]:
    """Yield the sentences of a file that is tokenised already."""
    return Reader(format=form).unparsed(path)
