"""`treeshift parse`: a saved model over files, folders or a pipe."""

from typing import Annotated, Literal

from typer import Argument, Option

from treeshift.experiments.commands.options import Task, TextFormat, Trust
from treeshift.experiments.commands.parsing_options import (
    AnyTags,
    Device,
    IdField,
    LineIds,
    Model,
    Split,
    TextField,
    Threads,
)


def parse(
    run: Model,
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="The files and folders to parse. The default, -, is standard input."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="OUT",
            help="Write to this file in place of standard output. A folder, as in OUT/, gets one file for each input, "
            "and a repeat skips those that are finished.",
        ),
    ] = None,
    to: Annotated[
        Literal["conllu", "jsonl", "csv", "tsv", "html"] | None,
        Option(
            help="What to write. `jsonl` has a line for each record, `csv` and `tsv` have a row for each word, and "
            "`html` draws the trees. The default follows the output file's name, and is otherwise `conllu`."
        ),
    ] = None,
    compress: Annotated[
        Literal["gz", "bz2", "xz", "zst"] | None, Option(help="Compress the files of an output folder.")
    ] = None,
    shard: Annotated[
        str, Option(metavar="K/N", help="Parse only the Kth of N even shares of the input. K counts from 1.")
    ] = "1/1",
    task: Task = None,
    text_format: TextFormat = None,
    text_field: TextField = "text",
    id_field: IdField = "id",
    line_ids: LineIds = False,
    split: Split = True,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Name each broken record, line or sentence, and go on without it.")
    ] = False,
    keep_tags: Annotated[
        bool, Option("--keep-tags", help="Keep the tags, features and lemmas that the input has.")
    ] = False,
    keep_arcs: Annotated[
        bool, Option("--keep-arcs", help="Keep the heads and relations that the input has, and complete the best tree.")
    ] = False,
    confidence: Annotated[
        bool,
        Option("--confidence", help="Write into MISC the probability that each word's head and relation are right."),
    ] = False,
    others: Annotated[
        list[str] | None,
        Option("--with", metavar="RUN", help="Parse as an ensemble with this model. It can be given several times."),
    ] = None,
    offsets: Annotated[
        bool, Option("--offsets", help="Write into MISC each token's place in the text, as TokenRange=START:END.")
    ] = False,
    valid: Annotated[bool, Option(help="Add sent_id and text, and drop empty nodes, as the UD validator asks.")] = True,
    joint: Annotated[
        bool, Option("--joint", help="Use the checkpoint that was best for all treebanks together.")
    ] = False,
    quantised: Annotated[
        bool, Option("--quantised", "--quantized", help="Compute with 8-bit weights, which is faster on a CPU.")
    ] = False,
    encoder: Annotated[
        str | None, Option(metavar="PATH", help="Say where the model's frozen transformer is now, if it has moved.")
    ] = None,
    any_tags: AnyTags = False,
    trust: Trust = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Annotate raw text, records, tokenised text or CoNLL-U."""
    from treeshift.experiments.workflows.parsing import Destination, parse_sources, prepare_threads, sources_for
    from treeshift.parser.corpus.shards import Shard
    from treeshift.parser.formats.records import RecordOptions
    from treeshift.parser.inference.stream import ParseOptions
    from treeshift.parser.model import Parser

    inputs, others, own_shard = inputs or ["-"], others or [], Shard.of(shard)
    destination = Destination.of(output, inputs, to, compress)
    sources = sources_for(inputs, destination, [run, *others])
    cores = prepare_threads(threads)
    parser = Parser.load(
        run,
        task=task,
        device=device,
        joint=joint,
        quantised=quantised,
        encoder=encoder,
        others=others,
        any_tags=any_tags,
        trust=trust or (),
    )
    options = ParseOptions(
        keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence, offsets=offsets, valid=valid
    )
    records = RecordOptions(text_field=text_field, id_field=None if line_ids else id_field, split=split)
    parse_sources(
        parser,
        sources,
        destination,
        text_format=text_format,
        records=records,
        options=options,
        shard=own_shard,
        skip_bad=skip_bad,
        cores=cores,
    )
