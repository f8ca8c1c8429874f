"""Parsed documents as CoNLL-U, JSON Lines, CSV, TSV or HTML. A new format is one more entry of WRITERS."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from html import escape
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from treeshift.parser.formats import drawing
from treeshift.parser.formats.cells import csv_text
from treeshift.parser.formats.documents import Document
from treeshift.parser.formats.valid import surface, text_of
from treeshift.parser.sentence import BELIEF, Annotation, Sentence, Tree

ParsedDocument = tuple[Document, Sequence[tuple[Sentence, Annotation]]]
_SENTENCES = "sentences"  # the field that a record gains
_cell = lru_cache(1 << 16)(csv_text)


class Writer(NamedTuple):
    """An output format. A file is its `head`, then `body` for each batch of documents, and then its `tail`."""

    body: Callable[[Iterable[ParsedDocument]], bytes]
    head: bytes = b""
    tail: bytes = b""


class _Word(Struct, omit_defaults=True, gc=False):
    id: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int
    deprel: str
    start: int | None
    end: int | None
    confidence: float | None = None


def _id_of(document: Document, sentence: Sentence) -> str:
    return sentence.comment("sent_id") or document.id


def _values(sentence: Sentence, annotation: Annotation, column: str) -> Sequence[Any]:
    """Return a column as it was predicted, or else as the input has it."""
    if column in annotation:
        values = annotation[column]
        return ["_" if value is None else value for value in values] if None in values else values
    return ["_"] * len(sentence) if sentence.starts else sentence.column(column)


def _spans(document: Document, sentence: Sentence) -> tuple[Sequence[int | None], Sequence[int | None]]:
    """Return where each word's token starts and ends in its document's text, which may be the sentence's own."""
    if offset := document.offset:
        return [start - offset for start in sentence.starts], [stop - offset for stop in sentence.stops]
    if sentence.starts:
        return sentence.starts, sentence.stops
    starts: list[int | None] = [None] * len(sentence)
    stops = starts.copy()
    text, place = text_of(sentence), 0
    for form, words, _ in surface(sentence):
        if (start := text.find(form, place)) >= 0:
            place = start + len(form)
            for word in words:
                starts[word], stops[word] = start, place
    return starts, stops


def _word_columns(
    document: Document, sentence: Sentence, annotation: Annotation, escaped: Callable[[Any], Any]
) -> list[Iterable[Any]]:
    """Return the values of each of `_Word`'s fields. Columns of text go through `escaped`."""
    tags = [escaped(_values(sentence, annotation, column)) for column in ("lemma", "upos", "xpos", "feats")]
    tree = [annotation["head"], escaped(annotation["deprel"])]
    confidence = [round(probability, 2) for probability in annotation[BELIEF]] if BELIEF in annotation else repeat(None)
    return [range(1, len(sentence) + 1), escaped(sentence.forms), *tags, *tree, *_spans(document, sentence), confidence]


def _conllu(parsed: Iterable[ParsedDocument]) -> bytes:
    texts = (sentence.with_columns(annotation) for _, sentences in parsed for sentence, annotation in sentences)
    return "".join(texts).encode()


def _sentence_object(document: Document, sentence: Sentence, annotation: Annotation) -> dict[str, Any]:
    words = list(map(_Word, *_word_columns(document, sentence, annotation, iter)))
    span = {"start": words[0].start, "end": words[-1].end}
    return {"sent_id": _id_of(document, sentence), **span, "annotation": "model-labelled", "words": words}


def _json_lines(parsed: Iterable[ParsedDocument]) -> bytes:
    """Return the records as JSON Lines, each exactly as it was written plus one field with its parses."""
    lines = []
    for document, sentences in parsed:
        if document.sentence is not None and not len(document.sentence):
            continue
        fields = document.fields
        if not fields:
            text = text_of(sentences[0][0]) if document.sentence else document.text
            fields = msgspec.json.encode({"id": document.id, "text": text}).decode()
        added = msgspec.json.encode([_sentence_object(document, *each) for each in sentences])
        lines.append(b'%b,"%b":%b}\n' % (fields[:-1].encode(), _free_name(fields).encode(), added))
    return b"".join(lines)


def _free_name(fields: str) -> str:
    """Return a name for a record's parses that none of its own fields has."""
    name = _SENTENCES
    if name in fields:
        taken = json.loads(fields, parse_int=str)
        while name in taken:
            name = f"parsed_{name}"
    return name


def _table(parsed: Iterable[ParsedDocument], delimiter: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    for document, sentences in parsed:
        for sentence, annotation in sentences:
            if len(sentence):
                ids = repeat(csv_text(document.id)), repeat(csv_text(_id_of(document, sentence)))
                words = _word_columns(document, sentence, annotation, lambda texts: map(_cell, texts))
                rows.writerows(zip(*ids, *words, repeat(_cell(document.source))))
    return text.getvalue().encode()


def _table_writer(delimiter: str) -> Writer:
    """Return the writer of a table. Without a byte-order mark, Excel would not read it as UTF-8."""
    header = delimiter.join(["doc_id", "sent_id", *_Word.__struct_fields__, "file"]) + "\n"
    return Writer(partial(_table, delimiter=delimiter), header.encode("utf-8-sig"))


def _html(parsed: Iterable[ParsedDocument]) -> bytes:
    return "".join(_figure(document, *each) for document, own in parsed for each in own if len(each[0])).encode()


def _figure(document: Document, sentence: Sentence, annotation: Annotation) -> str:
    tags = ["" if tag == "_" else tag for tag in _values(sentence, annotation, "upos")]
    doubtful = [probability < 0.5 for probability in annotation.get(BELIEF, ())]
    tree = drawing.tree_svg(sentence.forms, Tree.of(annotation), tags=tags if any(tags) else (), marked=doubtful)
    direction = "rtl" if drawing.runs_leftwards(sentence.forms) else "ltr"
    caption = f"<bdi>{escape(_id_of(document, sentence))}</bdi> {escape(text_of(sentence))}"
    return f'<figure dir="{direction}"><figcaption>{caption}</figcaption><div>{tree}</div></figure>\n'


_PAGE = f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Trees</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; margin: 2rem; }}
figure {{ margin: 0; padding: 1rem 0; border-top: 1px solid #ddd; }}
figure:nth-of-type(n + 200) {{ content-visibility: auto; contain-intrinsic-size: auto 14rem; }}
figure div {{ overflow-x: auto; }}
figcaption {{ overflow-wrap: anywhere; }}
figcaption bdi {{ color: #555; font-size: 13px; margin-inline-end: .5rem; }}
{drawing.STYLE.strip()}
</style>
</head>
<body>
<p lang="en">These trees are model-labelled. Where confidence was asked for, orange marks the likely errors.</p>
"""

WRITERS = {
    "conllu": Writer(_conllu),
    "jsonl": Writer(_json_lines),
    "csv": _table_writer(","),
    "tsv": _table_writer("\t"),
    "html": Writer(_html, _PAGE.encode(), b"</body>\n</html>\n"),
}
