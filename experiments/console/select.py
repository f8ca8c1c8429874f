"""`treeshift select`: what to annotate next."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from treeshift.experiments.console.parse import model_files, prepare_threads
from treeshift.experiments.data.locating import files_at
from treeshift.experiments.data.selections import remember_parses
from treeshift.experiments.workflows.selecting import annotated_for, select
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output, require_other_than, require_suffix
from treeshift.parser.formats.records import RecordOptions
from treeshift.parser.inference.choosing import most_doubtful, only_at
from treeshift.parser.inference.inputs import stream_unparsed
from treeshift.parser.model import Parser
from treeshift.parser.sentence import conllu_texts
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.hub import located
from treeshift.parser.system.overwriting import Stamp


def write_selection(
    run: str,
    source: str,
    output: Path | None,
    *,
    count: int,
    share: float,
    exclude: list[str],
    text_format: str | None,
    records: RecordOptions,
    task: str | None,
    any_tags: bool,
    trust: Sequence[str],
    device: str,
    threads: int | None,
) -> None:
    """Write the sentences that are most worth annotating. `share` is the part of each one's words to correct."""
    if count < 1:
        raise SettingsError(f"-n must be at least 1, got {count}.")
    if not 0 < share <= 1:
        raise SettingsError(f"--partial is a share above 0 and at most 1, such as 0.33; got {share:g}.")
    excluded = [path for place in exclude for path in files_at(place, "--exclude")]
    require_suffix(output, ["conllu"])
    require_other_than(output, [source, *excluded, *model_files(run)])
    torch.set_num_threads(prepare_threads(threads))
    parser = Parser.load(run, task=task, device=device, any_tags=any_tags, trust=trust)
    passed_over = [sentence for path in excluded for sentence in filter(len, stream_unparsed(path))]
    annotated, scored = annotated_for(Description(located(run)), passed_over)
    pool = replace(parser.reader(text_format), records=records).unparsed(source)
    # A selection depends on the model, so each is another output: the last one may be with an annotator.
    with open_output(output, Stamp(command="select", inputs=[uuid.uuid4().hex])) as file:
        chosen = select(parser, pool, count, annotated, scored)
        shown = [(sentence, only_at(most_doubtful(found, share), found)) for sentence, found in chosen]
        remember_parses(shown)
        file.write("".join(conllu_texts(shown)).encode())
