"""The commands that use a trained model, and the one that scores its output."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from treeshift.experiments.commands.options import AsJson, ExtraRoots, Task, TextFormat

Model = Annotated[
    str, Argument(metavar="RUN", help="A run's directory, a model's folder, or a model's name on the Hugging Face hub.")
]
OutputFile = Annotated[
    Path | None, Option("-o", "--output", metavar="OUT", help="Write to this file in place of standard output.")
]
AnyTags = Annotated[
    bool, Option("--any-tags", help="Parse the input even if its tags are from another tag set than the model's.")
]
Device = Annotated[str, Option(metavar="NAME", help="Compute on cpu, cuda or cuda:N. `auto` is a GPU, if one works.")]
Threads = Annotated[
    int | None, Option(metavar="N", help="Use at most this many cores. The default is all of them, up to 8.")
]


def parse(
    run: Model,
    source: Annotated[str, Argument(metavar="INPUT", help="The file to parse, or - for standard input.")] = "-",
    output: OutputFile = None,
    task: Task = None,
    text_format: TextFormat = None,
    keep_tags: Annotated[
        bool, Option("--keep-tags", help="Keep the tags, features and lemmas that the input has.")
    ] = False,
    keep_arcs: Annotated[
        bool, Option("--keep-arcs", help="Keep the heads and relations that the input has, and complete the best tree.")
    ] = False,
    confidence: Annotated[
        bool, Option("--confidence", help="Write into MISC the chance that each word's head and relation are right.")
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
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Annotate raw text, tokenised text or CoNLL-U."""
    from treeshift.experiments.console.parse import model_files, parse_file, prepare_threads
    from treeshift.parser.formats.output import require_other_than
    from treeshift.parser.inference.stream import ParseOptions
    from treeshift.parser.model import Parser

    others = others or []
    require_other_than(output, [source, *model_files(run, *others)])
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
    )
    options = ParseOptions(
        keep_tags=keep_tags, keep_arcs=keep_arcs, confidence=confidence, offsets=offsets, valid=valid
    )
    parse_file(parser, source, text_format, options, output, cores)


def select(
    run: Model,
    source: Annotated[str, Argument(metavar="INPUT", help="The text to choose from.")],
    count: Annotated[int, Option("-n", metavar="N", help="Choose this many sentences.")],
    output: OutputFile = None,
    partial: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="Leave just this share of each sentence's words for you to correct, the most doubtful ones. The "
            "others get `_`. Train on the result with partial=true.",
        ),
    ] = 1.0,
    exclude: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Never choose this file's sentences. Those that the model learned from are never chosen either. It "
            "can be given several times.",
        ),
    ] = None,
    text_format: TextFormat = None,
    task: Task = None,
    any_tags: AnyTags = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Choose the sentences that are most worth annotating, and parse them for you to correct."""
    from treeshift.experiments.console.select import write_selection

    write_selection(
        run,
        source,
        output,
        count=count,
        share=partial,
        exclude=exclude or [],
        text_format=text_format,
        task=task,
        any_tags=any_tags,
        device=device,
        threads=threads,
    )


def evaluate(
    gold: Annotated[str, Argument(metavar="GOLD", help="The CoNLL-U file with the gold trees.")],
    system: Annotated[str, Argument(metavar="SYSTEM", help="A parser's CoNLL-U file of the same text.")],
    extra_roots: ExtraRoots = None,
    as_json: AsJson = False,
) -> None:
    """Score a parse against gold trees, in any tokenisation, as the CoNLL 2018 scorer does."""
    from treeshift.experiments.console.evaluate import print_scores

    print_scores(gold, system, extra_roots=extra_roots, as_json=as_json)
