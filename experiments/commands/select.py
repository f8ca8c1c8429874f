"""`treeshift select`: what to annotate next."""

import uuid
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from treeshift.experiments.commands.options import Task, TextFormat, Trust
from treeshift.experiments.commands.parsing_options import (
    AnyTags,
    Device,
    IdField,
    LineIds,
    Model,
    OutputFile,
    Split,
    TextField,
    Threads,
)
from treeshift.parser.errors import SettingsError


def select(
    run: Model,
    source: Annotated[str, Argument(metavar="INPUT", help="The text to choose from.")],
    count: Annotated[int, Option("-n", metavar="N", help="Choose this many sentences.")],
    output: OutputFile = None,
    partial: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="Parse only this share of each sentence's words, the least confident ones, for you to correct. The "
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
    text_field: TextField = "text",
    id_field: IdField = "id",
    line_ids: LineIds = False,
    split: Split = True,
    task: Task = None,
    any_tags: AnyTags = False,
    trust: Trust = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Choose the sentences that are most worth annotating, and parse them for you to correct."""
    import torch

    from treeshift.experiments.data.locating import files_at
    from treeshift.experiments.data.selections import remember_parses
    from treeshift.experiments.workflows import selecting
    from treeshift.experiments.workflows.parsing import model_files, prepare_threads
    from treeshift.parser.formats.output import open_output, require_other_than, require_suffix
    from treeshift.parser.formats.records import RecordOptions
    from treeshift.parser.inference.choosing import most_doubtful, only_at
    from treeshift.parser.inference.inputs import stream_unparsed
    from treeshift.parser.model import Parser
    from treeshift.parser.sentence import conllu_texts
    from treeshift.parser.storage.description import Description
    from treeshift.parser.storage.hub import located
    from treeshift.parser.system.overwriting import Stamp

    if count < 1:
        raise SettingsError(f"-n must be at least 1, got {count}.")
    if not 0 < partial <= 1:
        raise SettingsError(f"--partial is a share above 0 and at most 1, such as 0.33; got {partial:g}.")
    excluded = [path for place in exclude or () for path in files_at(place, "--exclude")]
    require_suffix(output, ["conllu"])
    require_other_than(output, [source, *excluded, *model_files(run)])
    torch.set_num_threads(prepare_threads(threads))
    parser = Parser.load(run, task=task, device=device, any_tags=any_tags, trust=trust or ())
    passed_over = [sentence for path in excluded for sentence in filter(len, stream_unparsed(path))]
    annotated, scored = selecting.annotated_for(Description(located(run)), passed_over)
    records = RecordOptions(text_field=text_field, id_field=None if line_ids else id_field, split=split)
    pool = replace(parser.reader(text_format), records=records).unparsed(source)
    # A selection depends on the model, so each is another output: the last one may be with an annotator.
    with open_output(output, Stamp(command="select", inputs=[uuid.uuid4().hex])) as file:
        chosen = selecting.select(parser, pool, count, annotated, scored)
        shown = [(sentence, only_at(most_doubtful(found, partial), found)) for sentence, found in chosen]
        remember_parses(shown)
        file.write("".join(conllu_texts(shown)).encode())
