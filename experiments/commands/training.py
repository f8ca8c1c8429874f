"""The commands that train models, or plan their training."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from treeshift.experiments.commands.options import AsJson, ConfigDir, OutputFolder, Overrides, Task, TextFormat
from treeshift.parser.system.garbage_collection import collector_paused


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
            help="The default is `standard`. `quick` downloads no transformer. `best` tries more, and fine-tuning; "
            "with --unlabelled it also trains a fast student."
        ),
    ] = None,
    config_dir: ConfigDir = None,
) -> None:
    """Train a parser for a new domain from a few hundred trees, and report how good it is."""
    from treeshift.experiments import api
    from treeshift.experiments.adaptation.folder import MODEL, REPORT, SUMMARY

    # An option takes one word, so the further sources of `--source a b` arrive among the overrides.
    words = overrides or []
    further_sources = [word for word in words if "=" not in word or Path(word).exists()]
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


def plan(
    overrides: Overrides = None,
    config_dir: ConfigDir = None,
    multirun: Annotated[bool, Option("-m", "--multirun", help="Plan it as a sweep, even if it has one run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count a sweep's runs and estimate its cost, without training or downloading."""
    with collector_paused(all_kept=True):
        from treeshift.experiments.console.plan import print_plan

        print_plan(overrides or [], config_dir=config_dir, multirun=multirun, as_json=as_json)


def package(
    run: Annotated[Path, Argument(metavar="RUN", help="The directory of a run that saved its model.")],
    output: OutputFolder,
    task: Task = None,
) -> None:
    """Write one model and its card into a folder that is ready for a model hub."""
    from treeshift.experiments.workflows import packaging

    packaging.package(run, output, task=task)
    print(f"{output} holds the model. Read {output / packaging.CARD}, and add what only you know.")
