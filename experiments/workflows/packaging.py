"""One model and its card, in a folder of their own."""

import logging
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from treeshift.analysis.records.runs import Run, record_in
from treeshift.analysis.views.card import card, scores_of
from treeshift.experiments.config.overrides import names_a_path, parse, written
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.digests import digest
from treeshift.parser.description import WEIGHTS, Description
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.files import write_text
from treeshift.parser.manifest import MANIFEST, read_manifest, verify, write_manifest

log = logging.getLogger(__name__)

CARD = "README.md"
_LOCAL = ("out_dir", "data_dir", "done_in", "workers", "save_model", "hydra.")


def _lineage(run: Run) -> Iterator[Run]:
    """The run, and the starts and teachers that are beside it."""
    yield run
    teachers = [name for origin in run.record.origins.values() for name in origin.labelled_by]
    for name in filter(None, (run.record.settings.init, *teachers)):
        if record := record_in(path := run.path.with_name(name)):
            yield from _lineage(Run(record, path))


def _without_folders(line: str) -> str:
    key, override = line.partition("=")[0], parse(line)
    if not names_a_path(key) or override.is_sweep_override() or not (value := override.value()):
        return line
    if key.endswith((".model", ".bert")) and not Path(str(value)).expanduser().exists():
        return line  # a hub name
    names = [written(Path(str(each)).name) for each in (value if isinstance(value, list) else [value])]
    return f"{key}=[{','.join(names)}]" if isinstance(value, list) else f"{key}={names[0]}"


def _command(run: Run) -> str:
    """Files go by their own names, without their folders."""
    lines = [_without_folders(line) for line in run.overrides() or () if not line.startswith(_LOCAL)]
    return shlex.join(["treeshift-train", *lines]) if lines else ""


def _limits(model: Description, target: str, lineage: Sequence[Run]) -> Iterator[str]:
    yield f"Its scores hold for text like {target}. From raw text they are lower, by what the tokeniser gets wrong."
    if not model.has_tokeniser:
        yield "It has no tokeniser, so its input must be tokenised."
    if column := model.vocabulary.tag_column:
        yield f"Its input must have {column.upper()} tags, and its scores are with gold ones."
    if encoder := model.shape.frozen_model:
        local = Path(encoder).is_absolute()
        yield f"It needs the encoder {Path(encoder).name if local else encoder}, under that one's own licence: " + (
            "say where it is with --encoder." if local else "the first use downloads it."
        )
    if model.shape.encoder:
        yield f"It holds a fine-tuned copy of {Path(model.shape.encoder).name}, whose licence also applies."
    names = {run.name for run in lineage}
    for record in (run.record for run in lineage):
        teachers = [name for origin in record.origins.values() for name in origin.labelled_by]
        for name in (name for name in (record.settings.init, *teachers) if name and name not in names):
            yield f"It learned from the model {name}, whose data is not listed here."


def package(
    place: Path,
    output: Path,
    *,
    task: str | None = None,
    scores: str | None = None,
    calibration: Sequence[float] | None = None,
) -> None:
    """`scores` and `calibration` stand in for a model that has none of its own."""
    model = Description(place)
    folder = model.folder.absolute().parent
    if (record := record_in(folder)) is None:
        raise ModelError(f"{place} is not a finished run, whose record the card needs.")
    target = task or model.default
    if target not in model.routes:
        raise SettingsError(f"This model has no task {target!r}. It has: {', '.join(model.routes)}.")
    require_free(output)
    run, route = Run(record, folder), model.routes[target]
    route, lineage = replace(route, calibration=route.calibration or calibration), list(_lineage(run))
    unscored = "It was not scored on this treebank."
    scores = scores or (scores_of(run, target) if target in record.scores else unscored)
    licences = {name: entry.licence for name, entry in CATALOGUE.items()}
    commands = list(filter(None, dict.fromkeys(map(_command, reversed(lineage)))))
    text = card(
        target, [each.record for each in lineage], licences, scores, commands, list(_limits(model, target, lineage))
    )
    _write(model, output, {"routes": {target: asdict(route)}, "default": target, "joint": route.checkpoint}, text)


def require_free(folder: Path) -> None:
    """It may hold an earlier package, and nothing else."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise SettingsError(f"{folder} is the current folder, which cannot be replaced. Name a new one.")
    try:
        own = {*read_manifest(folder)["sha256"], MANIFEST, CARD} if (folder / CARD).exists() else set()
    except ModelError:
        own = set()
    if folder.is_file() or any(p.is_file() and p.relative_to(folder).as_posix() not in own for p in folder.rglob("*")):
        raise SettingsError(f"{folder} holds other files, which a model would replace. Choose another folder.")


def _keep_edits(old: Path, new: Path) -> None:
    """An edited card stays if the model's own is unchanged, and is set aside otherwise."""
    if not (old / CARD).exists():
        return
    written, found = read_manifest(old).get("card"), digest([(old / CARD).read_text("utf-8", "replace")])
    if written == read_manifest(new)["card"]:
        shutil.copyfile(old / CARD, new / CARD)
    elif written != found:
        aside = shutil.copyfile(old / CARD, old.with_name(f"{old.name}-card-{found[:6]}.md"))
        log.info("Note: the card has changed. The one that you edited is now %s.", aside)


def _write(model: Description, output: Path, entries: dict[str, object], text: str) -> None:
    wanted = (f"{WEIGHTS}{entries['joint']}.", f"{WEIGHTS}fixed.")
    names = [name for name in model.checksums if not name.startswith(WEIGHTS) or name.startswith(wanted)]
    verify(model.folder, {name: model.checksums[name] for name in names})
    manifest = {key: value for key, value in read_manifest(model.folder).items() if key not in ("format", "sha256")}
    if entries["default"] != model.default:
        manifest["run"] = None  # as a start or a teacher, it is another model than its run's
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".") as scratch:
        new = Path(scratch, "model")
        for name in names:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, new / name)
        write_manifest(new, manifest | entries | {"card": digest([text])})
        write_text(new / CARD, text)  # not among the manifest's files, so that it can be edited
        _keep_edits(output, new)
        if output.exists():
            output.rename(Path(scratch, "old"))
        new.rename(output)
