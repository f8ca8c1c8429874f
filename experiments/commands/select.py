"""`treeshift select`: what to annotate next."""

from argparse import Namespace
from itertools import count

from treeshift.experiments.commands.parse import model_files, use_threads
from treeshift.experiments.data.copies import digests_of
from treeshift.experiments.data.locating import files_at
from treeshift.experiments.workflows.selecting import annotated_for, select
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output, require_other_than
from treeshift.parser.formats.provenance import keep_corrections
from treeshift.parser.formats.valid import completed
from treeshift.parser.inference.choosing import most_doubtful, only_at
from treeshift.parser.model import Parser
from treeshift.parser.reading import stream_unparsed
from treeshift.parser.sentence import conllu_texts
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.hub import located


def run(options: Namespace) -> None:
    """Write the sentences that are most worth annotating."""
    if options.count < 1:
        raise SettingsError(f"-n must be at least 1, got {options.count}.")
    if not 0 < options.partial <= 1:
        raise SettingsError(f"--partial is a share above 0 and at most 1, such as 0.33; got {options.partial:g}.")
    excluded = [path for place in options.exclude for path in files_at(place, "--exclude")]
    require_other_than(options.output, [options.input, *excluded, *model_files(options.run)])
    use_threads(options.threads)
    parser = Parser.load(options.run, task=options.task, device=options.device, any_tags=options.any_tags)
    annotated = {digest for path in excluded for s in stream_unparsed(path) if len(s) for digest in digests_of(s)}
    annotated |= annotated_for(Description(located(options.run)))
    sentences = stream_unparsed(
        options.input, options.format, tag_column=parser.tag_column, tokeniser=parser.tokeniser, for_parsing=True
    )
    with open_output(options.output) as output:
        chosen = select(parser, map(completed, sentences, count(1)), options.count, annotated)
        shown = ((sentence, only_at(most_doubtful(found, options.partial), found)) for sentence, found in chosen)
        keep_corrections(options.output, marked_only=False)
        output.write("".join(conllu_texts(shown)).encode())
