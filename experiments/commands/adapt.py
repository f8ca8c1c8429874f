"""`treeshift adapt`."""

from argparse import Namespace
from pathlib import Path

from treeshift.experiments.api import adapt
from treeshift.experiments.workflows.adapted_folder import MODEL, REPORT, SUMMARY


def run(options: Namespace) -> None:
    """Adapt, and print the verdict and where the files are."""
    # --source takes every word after it, so overrides may stand among the sources.
    overrides = [word for word in options.source if "=" in word and not Path(word).exists()]
    summary = adapt(
        [word for word in options.source if word not in overrides],
        options.target,
        output=options.output,
        effort=options.effort,
        unlabelled=options.unlabelled,
        format=options.format,
        overrides=[*overrides, *options.overrides],
        config_dir=options.config_dir,
    )
    print(summary.verdict)
    for name in (MODEL, REPORT, SUMMARY):
        print(options.output / name)
