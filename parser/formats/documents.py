"""An input as a row of documents, each of which can be parsed without the others."""

from collections.abc import Container, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from treeshift.parser.errors import DataError
from treeshift.parser.sentence import COLUMNS, Sentence

BATCH_SIZE = 100_000  # about 20,000 words: enough to sort by length, and little enough to keep memory flat
_WORD_SIZE = 5  # characters
_OWN_SIZE = 10  # so that a batch of empty documents ends too
_FIELDS_PER_CHARACTER = 20  # a record's other fields are only carried along


class Document(Struct, gc=False):
    """A document is a record, a line, a paragraph, or a sentence that is tokenised already."""

    kind: Literal["record", "line", "paragraph", "sentence"]
    id: str  # a record's own, a sentence's, or else the number of the line where it starts
    line: int
    text: str = ""  # empty for a tokenised sentence
    offset: int = 0  # where the text starts in its file. A record's offsets count from its own start
    is_one_sentence: bool = False
    continues: bool = False  # it is the rest of a long paragraph
    fields: str = ""  # a whole record, as a JSON object
    sentence: Sentence | None = None
    number: int = 0  # its place in its input, from 1
    file: str = ""  # its input's name, if its ids need that to be unique
    source: str = ""  # its input's name
    unique_id: str = ""  # what its sentences' ids are made from, if its own id occurs elsewhere in the output
    opens_file: bool = False  # it has the first sentence of such an input

    @property
    def size(self) -> int:
        """Return the document's parsing cost, measured in characters."""
        if self.sentence is not None:
            return _WORD_SIZE * len(self.sentence)
        return _OWN_SIZE + len(self.text) + len(self.fields) // _FIELDS_PER_CHARACTER

    def in_file(self, name: str) -> str:
        """Return an id prefixed with the input's name, if that is needed to make it unique in the output."""
        return f"{self.file}-{name}" if self.file else name


def in_named_file(documents: Iterable[Document], name: str, *, has_own_ids: bool) -> Iterator[Document]:
    """Yield one input's documents with its name in their ids, for an output that holds other inputs too.

    Records that have ids of their own stay as they are, and so do the ids that CoNLL-U has.
    """
    name, is_first = name.encode(errors="replace").decode(), True
    for document in documents:
        sentence = document.sentence
        if sentence is not None and sentence.layout != COLUMNS:
            raise DataError(f"{name} has columns of its own, so it cannot share an output. Write into a folder.")
        is_named = document.kind == "record" and has_own_ids
        if not is_named and not (sentence is not None and sentence.comment("sent_id")):
            document.file = name
            document.id = document.in_file(document.id)
            if is_first and (sentence is not None or document.text.strip()):
                document.opens_file, is_first = True, False
        yield document


def with_unique_ids(documents: Iterable[Document], repeated: Container[int] | None, prefix: str) -> Iterator[Document]:
    """Yield one input's documents, with a `unique_id` wherever their own would not be unique in the output.

    repeated: the hashes of the ids that occur more than once, if the input has been read through.
    prefix: what sets this input's ids apart from those of others, if they have any in common.
    """
    seen: set[int] = set()
    for document in documents:
        if document.kind in ("record", "sentence") and not document.file:
            key = hash(document.id)
            unique = f"{prefix}{document.id}@{document.line}" if key in seen else prefix + document.id
            if repeated is None or key in repeated:
                seen.add(key)
            if unique != document.id:
                document.unique_id = unique
        yield document
