"""One model and its card, in a folder of their own."""

import logging
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from treeshift.analysis.records.record import Launch, Record
from treeshift.analysis.records.runs import Run, inspect, record_in
from treeshift.analysis.views.card import card, scores_of
from treeshift.experiments.config.overrides import names_a_path
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.readmes import language_of, licence_of
from treeshift.experiments.data.seen import seen_by
from treeshift.experiments.runs.repeating import launch_of, overrides_of
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.storage.description import Description, Route
from treeshift.parser.storage.hub import is_hub_name
from treeshift.parser.storage.manifest import MANIFEST, read_manifest
from treeshift.parser.storage.sharing import CARD, copy_for_sharing, other_files, replacing_model
from treeshift.parser.system.files import write_text

log = logging.getLogger(__name__)


def _with_earlier_runs(run: Run) -> Iterator[Run]:
    """Yield the run, and its warm-start and teacher runs if they are in the same folder."""
    yield run
    for name in run.record.models_behind:
        if record := record_in(path := run.path.with_name(name)):
            yield from _with_earlier_runs(Run(record, path))


def _command(run: Run) -> str:
    """Return the command that trained a run. Files go by their own names, without their folders."""
    launch = launch_of(run)
    inputs = _by_name("", launch.without_paths().inputs)
    return shlex.join(["treeshift-train", *overrides_of(run.record.settings.whole, Launch(inputs))])


def _by_name(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _by_name(f"{key}.{name}".lstrip("."), item) for name, item in value.items()}
    if isinstance(value, list):
        return [_by_name(key, item) for item in value]
    if not (isinstance(value, str) and names_a_path(key)):
        return value
    on_hub = key.endswith((".model", ".bert")) and is_hub_name(value) and not Path(value).exists()
    return value if on_hub else Path(value).name


def _limits(model: Description, target: str, runs: Sequence[Run]) -> Iterator[str]:
    yield f"Its scores hold for text like {target}. From raw text they are lower, by what the tokeniser gets wrong."
    if not model.has_tokeniser:
        yield "It has no tokeniser, so its input must be tokenised."
    if column := model.vocabulary.tag_column:
        yield f"Its input must have {column.upper()} tags, and its scores are with gold ones."
    if encoder := model.shape.frozen_model:
        if Path(encoder).is_absolute():
            yield f"It holds a copy of the encoder {Path(encoder).name}, whose licence also applies."
        else:
            yield f"It needs the encoder {encoder}, under that one's own licence. The first use downloads it."
    if model.shape.encoder:
        yield f"It holds a fine-tuned copy of {Path(model.shape.encoder).name}, whose licence also applies."
    names = {run.name for run in runs}
    for record in (run.record for run in runs):
        for name in (name for name in record.models_behind if name not in names):
            yield f"It learned from the model {name}, whose data is not listed here."


def package(
    place: Path,
    output: Path,
    *,
    task: str | None = None,
    scores: str | None = None,
    calibration: Sequence[float] | None = None,
    is_kept: bool = False,
) -> None:
    """Write one task's model and its card.

    scores, calibration: these stand in for a model that has none of its own.
    is_kept: whether the caller has made a copy of what `output` holds.
    """
    model = Description(place)
    folder = model.folder.absolute().parent
    if (record := record_in(folder)) is None:
        raise ModelError(f"{place} is not a finished run, whose record the card needs.")
    target = task or model.default
    if target not in model.routes:
        raise SettingsError(f"This model has no task {target!r}. It has: {', '.join(model.routes)}.")
    require_free(output)
    run, route = Run(record, folder), model.routes[target]
    route, runs = replace(route, calibration=route.calibration or calibration), list(_with_earlier_runs(run))
    scores = scores or _scores_on(target, run)
    commands = list(dict.fromkeys(map(_command, reversed(runs))))
    encoder = model.shape.frozen_model or model.shape.encoder
    text = card(
        target,
        [_with_catalogue_facts(each.record) for each in runs],
        scores,
        commands,
        list(_limits(model, target, runs)),
        base_model=encoder if encoder and is_hub_name(encoder) else None,
    )
    _write(model, output, target, route, text, is_kept)


def _scores_on(target: str, run: Run) -> str:
    """Return a model's test scores. For a treebank that it did not train on, they come from its evaluation run."""
    beside = sorted(path for path in run.path.parent.iterdir() if "parsed_by-" in path.name)
    for directory in (run.path, *beside):
        for each in inspect(directory)[0]:
            if run.name in (each.name, each.record.model) and target in each.scores:
                return scores_of(each, target)
    return "It was not scored on this treebank."


def _with_catalogue_facts(record: Record) -> Record:
    """Fill in the licences and languages from the catalogue, or else from beside the treebanks' files."""
    origins = {}
    for name, origin in record.origins.items():
        path = Path(next(iter(origin.files.values())).path or "")
        licence, language = origin.licence or licence_of(path), origin.language or language_of(path)
        if (entry := CATALOGUE.get(name)) and (origin.release or origin.stand_in):
            licence, language = entry.licence, entry.prefix.partition("_")[0]
        origins[name] = structs.replace(origin, licence=licence, language=language)
    return structs.replace(record, origins=origins)


def require_free(folder: Path) -> None:
    """Raise unless a folder is new, empty, or holds just an earlier package."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise SettingsError(f"{folder} is the current folder, which cannot be replaced. Name a new one.")
    is_run_model = (folder / MANIFEST).exists() and (folder.parent / "result.json").exists()
    if folder.is_file() or other_files(folder) or is_run_model:
        raise SettingsError(f"{folder} holds other files, which a model would replace. Choose another folder.")


def _keep_edits(old: Path, new: Path) -> None:
    """Keep a model card that the user has edited, if the generated card is unchanged. Otherwise keep a copy of it."""
    if not (old / CARD).exists():
        return
    written, found = read_manifest(old).get("card"), digest([(old / CARD).read_text("utf-8", "replace")])
    if written == read_manifest(new)["card"]:
        shutil.copyfile(old / CARD, new / CARD)
    elif written != found:
        aside = shutil.copyfile(old / CARD, old.with_name(f"{old.name}-card-{found[:6]}.md"))
        log.info("Note: the card has changed. The one that you edited is now %s.", aside)


def _write(model: Description, output: Path, target: str, route: Route, text: str, is_kept: bool) -> None:
    entries: dict[str, Any] = {"default": target, "joint": route.checkpoint, "card": digest([text])}
    if target != model.default:
        entries["run"] = None  # as a start or a teacher, it is another model than its run's
    with replacing_model(output, is_kept=is_kept) as new:
        copy_for_sharing(model, new, {target: route}, seen=seen_by(model).text(), **entries)
        write_text(new / CARD, text)  # not among the manifest's files, so that it can be edited
        _keep_edits(output.resolve(), new)
