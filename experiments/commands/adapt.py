"""`treeshift adapt`: a parser for a new domain, with a report on it."""

from typing import Annotated, Literal

from typer import Option

from treeshift.experiments.commands.options import ConfigDir, OutputFolder, Overrides, TextFormat


def adapt(
    output: OutputFolder,
    overrides: Overrides = None,
    source: Annotated[
        list[str] | None,
        Option(
            metavar="S...",
            help="One or more large treebanks, as files, folders or names such as UD_Italian-ISDT. One may be a model "
            "to start from: its folder, an adapted folder, or its name on the Hugging Face hub.",
        ),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="T", help="The trees of the new domain, as a file or a folder.")
    ] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Test trees, which are never used for training or selection. They are scored in every round.",
        ),
    ] = None,
    update: Annotated[
        bool,
        Option(
            "--update",
            help="Retrain the last round's best method on the current trees. Options that you leave out are as they "
            "were then.",
        ),
    ] = False,
    unlabelled: Annotated[
        str | None, Option(metavar="FILE", help="A file of text from the new domain, for self-training.")
    ] = None,
    text_format: TextFormat = None,
    effort: Annotated[
        Literal["quick", "standard", "best"] | None,
        Option(
            help="The default is `standard`. `quick` downloads no transformer. `best` fine-tunes XLM-R large; "
            "with --unlabelled it also trains a fast student."
        ),
    ] = None,
    config_dir: ConfigDir = None,
) -> None:
    """Train a parser for a new domain from a few hundred trees, and report how good it is."""
    from treeshift.experiments import api
    from treeshift.experiments.adaptation.folder import MODEL, REPORT, SUMMARY
    from treeshift.experiments.config.overrides import is_override

    # An option takes one word, so the further sources of `--source a b` arrive among the overrides.
    words = overrides or []
    further_sources = [word for word in words if not is_override(word)]
    summary = api.adapt(
        [*(source or []), *further_sources],
        target,
        output=output,
        effort=effort,
        test=test,
        update=update,
        unlabelled=unlabelled,
        format=text_format,
        overrides=[word for word in words if word not in further_sources],
        config_dir=config_dir,
    )
    print(summary.verdict)
    for name in (MODEL, REPORT, SUMMARY):
        print(output / name)
