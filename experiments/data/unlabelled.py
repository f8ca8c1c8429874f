"""Unlabelled text as one more dataset of a pairing. Planning reads and counts it; only training has it labelled."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from treeshift.analysis.records.record import File, Origin
from treeshift.conf.schema import Config
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.parts import UNLABELLED, Dataset, Part
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.inference.inputs import Reader
from treeshift.parser.inference.tag_check import require_known_tags
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description

MOST_WORDS = 20_000_000  # training holds its sentences in memory


def read_text(config: Config, teachers: Sequence[Description]) -> list[Sentence]:
    """Return the unlabelled sentences, without any annotation but the tags that a teacher or the student reads."""
    path, first = Path(str(config.unlabelled)).expanduser(), next(iter(teachers), None)
    if not path.is_file():
        raise MissingDataError(f"unlabelled: {path} is not a file.")
    read = {column for teacher in teachers if (column := teacher.vocabulary.tag_column)}
    reader = Reader(
        format=config.unlabelled_format,
        records=RecordOptions(id_field=None),
        tag_column=first.vocabulary.tag_column if first else None,
        tokeniser=first.tokeniser(first.route) if first else None,
        for_parsing=True,
    )
    predicted = {name for teacher in teachers for name in teacher.vocabulary.outputs}
    needed = read | {config.embedding.tags} - {None, *predicted}
    sentences: list[Sentence] = []
    words = 0
    for sentence in islice(filter(len, reader.unparsed(path)), config.unlabelled_size):
        if (words := words + len(sentence)) > MOST_WORDS:
            raise DataError(f"{path} has more than the limit of {MOST_WORDS:,} words. Set unlabelled_size.")
        if config.unlabelled_format == "lines":  # blank lines must not make it another text
            _, after_id = sentence.text.split("\n", 1)
            sentence = replace(sentence, text=f"# sent_id = {len(sentences) + 1}\n{after_id}")
        sentences.append(_bare(sentence, keep_tags=bool(needed)))
    if absent := [column for column in read if not all(sentence.has_tags(column) for sentence in sentences)]:
        raise DataError(f"The teacher needs {absent[0].upper()} tags, which {path} lacks. Use one with predict=all.")
    if needed - read and not any(s.has_tags("upos") or s.has_tags("xpos") for s in sentences):
        if not teachers:
            raise DataError(
                f"embedding={config.embedding.name} needs tags, which {path} lacks. Use embedding=word_char."
            )
        raise DataError(f"embedding={config.embedding.name} needs tags, which neither {path} nor the teacher has.")
    for teacher in teachers:
        if column := teacher.vocabulary.tag_column:
            require_known_tags(sentences, column, teacher.vocabulary.tags, remedy="Use a teacher with predict=all.")
    return sentences


def _bare(sentence: Sentence, *, keep_tags: bool) -> Sentence:
    blank = ("_",) * len(sentence)
    tags = {} if keep_tags else {"upos": blank, "xpos": blank}
    text = sentence.with_columns(dict.fromkeys(("lemma", "feats", "head", "deprel", "deps"), blank) | tags)
    return replace(sentence, text=text.removesuffix("\n\n"), **tags)  # type: ignore[arg-type]


def dataset_of(text: list[Sentence], path: str, teachers: Sequence[Description], copies: int = 0) -> Dataset:
    """Return the text as a dataset of a pairing. `copies` counts the sentences that were left out of it."""
    names, checksum = [teacher.identity for teacher in teachers], digest(sentence.text for sentence in text)
    file = File(path=str(Path(path).expanduser().absolute()), checksum=checksum, sentences=len(text) + copies)
    origin = Origin(release=None, stand_in=None, skipped=0, files={"all": file}, labelled_by=names, copies=copies)
    selection = {"size": "full", "version": digest([checksum, *names])}
    return Dataset(
        UNLABELLED, [Part(UNLABELLED, text, [], [], {"dev": [], "test": []})], selection, {UNLABELLED: origin}
    )
