"""Sweeps and adaptation, for scripts and notebooks. Everything trains in worker processes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.experiments import machine
from treeshift.experiments.adaptation import stages
from treeshift.experiments.adaptation.data import is_available, load
from treeshift.experiments.adaptation.efforts import EFFORTS
from treeshift.experiments.adaptation.folder import (
    STUDENT,
    Given,
    Summary,
    one_round_at_a_time,
    read_summary,
    require_no_adapted_model,
    require_own_files,
)
from treeshift.experiments.adaptation.round import Round
from treeshift.experiments.config.overrides import key_of, quoted
from treeshift.experiments.config.requests import Request
from treeshift.experiments.config.validation import checked
from treeshift.experiments.display import progress_shown
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.workflows.packaging import require_free
from treeshift.parser.errors import SettingsError
from treeshift.parser.inference.inputs import FORMATS

_CHOSEN_BY_ADAPT = {
    *("pairing", "method", "w", "mu", "fold", "size", "small_size", "init", "teacher", "unlabelled"),
    *("out_dir", "experiment", "save_model", "done_in", "hold_out"),
}
_MOST_WORKERS = 8


def sweep(overrides: Sequence[str], *, config_dir: str | Path | None = None, progress: bool = True) -> list[Run]:
    """Do what `treeshift-train -m` does, and return the distinct runs in the grid's order.

    Finished runs are skipped, and interrupted ones resume. If a run fails, this raises when the others have ended.

    overrides: one string for each, as in ["pairing=isdt_twittiro", "w=0.5,0.9"].
    config_dir: a folder with configs of your own.
    progress: whether to print notices and progress to standard error.
    """
    with progress_shown(progress), open_session(_as_list(overrides), config_dir=config_dir, task=task) as session:
        (runs,) = session.finish(Request())
        return runs


def adapt(
    source: str | Path | Sequence[str | Path] = (),
    target: str | Path | None = None,
    *,
    output: str | Path,
    effort: str | None = None,
    test: str | Path | None = None,
    update: bool = False,
    unlabelled: str | Path | None = None,
    format: str | None = None,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    progress: bool = True,
) -> Summary:
    """Do what `treeshift adapt` does, and return its summary.

    source: the large treebanks, as files, folders or UD names; or a model, by its folder or its name on the hub.
    target: the new domain's trees, as a file or a folder.
    output: the folder for the model, the report and the runs.
    effort: "quick", "standard" (the default) or "best".
    test: trees that are only scored. The folder remembers them for later rounds.
    update: train the last winner on today's trees, and compare nothing. What is not given is as it was then.
    unlabelled, format: the new domain's text, and how it is read.
    overrides: settings that go into every run, as in ["workers=4"].
    """
    if effort not in (None, *EFFORTS):
        raise SettingsError(f"effort must be one of {', '.join(EFFORTS)}, got {effort!r}.")
    if format not in (None, *FORMATS):
        raise SettingsError(f"format must be one of {', '.join(FORMATS)}, got {format!r}.")
    folder = Path(output).expanduser()
    require_own_files(folder)
    given = Given(
        sources=[_located(each) for each in ([source] if isinstance(source, str | Path) else source)],
        target=_located(target) if target else None,
        test=_located(test) if test else None,
        unlabelled=_located(unlabelled) if unlabelled else None,
        format=format,
        effort=effort or "standard",
        overrides=_as_list(overrides),
        config_dir=_located(config_dir) if config_dir else None,
    )
    with progress_shown(progress), one_round_at_a_time(folder):
        return _adapt(given, folder, update, effort)


def _adapt(given: Given, folder: Path, update: bool, effort: str | None) -> Summary:
    earlier = read_summary(folder)
    if update:
        given = _as_before(given, earlier, folder, effort)
    elif not given.sources:
        raise SettingsError("adapt needs at least one source treebank, or a model. Name it with --source.")
    if earlier and not given.test and (remembered := earlier.given.test):
        if not Path(remembered).exists():
            raise SettingsError(f"The test set of {folder}, {remembered}, is gone. Say where it is with --test.")
        given = replace(given, test=remembered)
    lines = _overrides_for_adapt(given.overrides)

    with open_session(["pairing=custom", *lines], config_dir=given.config_dir, task=task) as session:
        point, *others = session.points()
        if others:
            raise SettingsError("adapt takes one value for each setting, and does its own sweeps.")
        data = load(given, checked(point.config))
        if data.target is None:
            require_no_adapted_model(folder)
        if EFFORTS[given.effort].distils and data.unlabelled:
            require_free(folder / STUDENT)
        shown = [line for line in lines if key_of(line).startswith("hydra")]
        if given.config_dir:
            shown = ["--config-dir", given.config_dir, *shown]
        current = Round(session, given, data, folder, earlier, shown)
        return stages.update(current) if update else stages.compare(current)


def _as_before(given: Given, earlier: Summary | None, folder: Path, effort: str | None) -> Given:
    """Return an update's arguments, with the last round's wherever it has none."""
    if earlier is None:
        raise SettingsError(f"{folder} has not been adapted, so there is nothing to update. Leave out --update.")
    before = earlier.given
    if effort not in (None, before.effort):
        raise SettingsError(
            f"An update keeps the last round's effort, {before.effort}. For another, leave out --update."
        )
    if not (target := given.target or before.target):
        raise SettingsError("An update needs trees. Name them with --target.")
    needs_sources = earlier.way is None or earlier.way.replays
    needs_text = earlier.way is None or earlier.way.taught or earlier.student is not None
    keys = set(map(key_of, given.overrides))
    return replace(
        given,
        sources=given.sources or [each for each in before.sources if needs_sources or is_available(each)],
        target=target,
        unlabelled=given.unlabelled or (before.unlabelled if needs_text else None),
        format=given.format or before.format,
        effort=before.effort,
        config_dir=given.config_dir or before.config_dir,
        overrides=[*(line for line in before.overrides if key_of(line) not in keys), *given.overrides],
    )


def _as_list(overrides: Sequence[str]) -> list[str]:
    if not isinstance(overrides, list | tuple) or not all(isinstance(line, str) for line in overrides):
        raise SettingsError(f'The overrides must be a list of strings, such as ["w=0.5,0.9"]; got {overrides!r}.')
    return list(overrides)


def _located(given: str | Path) -> str:
    """Return a path in full, so that a later round finds it from anywhere. A name stays as it is."""
    path = Path(given).expanduser()
    return str(path.absolute() if path.exists() else given)


def _overrides_for_adapt(given: Sequence[str]) -> list[str]:
    """Refuse the settings that adapt chooses, and use the machine's cores unless the user has said otherwise."""
    lines = [quoted(line) for line in given]
    keys = [key_of(line) for line in lines]
    for key in keys:
        if key in _CHOSEN_BY_ADAPT:
            raise SettingsError(
                f"adapt chooses {key} itself. To set it, use the treeshift-train commands that it prints."
            )
    if "workers" not in keys and "cluster" not in keys:
        lines.append(f"workers={min(_MOST_WORKERS, machine.cores())}")
    return lines
