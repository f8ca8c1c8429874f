"""Writing figures and tables into a folder. Only those whose runs or definition have changed are made again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
import msgspec

from treeshift.analysis.charts import escaping
from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.selection import warn_of_unknown_words
from treeshift.analysis.charts.specs import Spec
from treeshift.analysis.charts.training_curves import HISTORY_AXES
from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.csv_files import csv_of
from treeshift.analysis.records.results import results_frame
from treeshift.analysis.records.runs import Found, Run
from treeshift.analysis.views.catalogue import built_in_items, notes_on
from treeshift.analysis.views.items import Item, Shown, item_of, make_all
from treeshift.analysis.views.pages import template
from treeshift.parser.errors import DataError
from treeshift.parser.system.files import write_text
from treeshift.parser.system.overwriting import Outputs, Stamp, short_digest

INDEX, NOTES, RUNS = "index.html", "notes.md", "runs.csv"
_MANIFEST, _EARLIER_LISTING = "figures.json", ".written"


class _Entry(msgspec.Struct):
    """What is recorded of a drawn figure or table, to tell whether it must be drawn again."""

    digest: str
    shown: Shown | None = None
    files: list[str] = []


def write_figures(
    found: Found,
    folder: Path,
    options: Options,
    inputs: list[str],
    specs: Mapping[str, Spec] | None = None,
    workers: int = 1,
) -> tuple[list[Path], list[str]]:
    """Write the built-in figures, or those of `specs`. Returns the files, and the lines of notes.md.

    inputs: what identifies the runs' folders. An earlier call's other files are removed, if they came from those.
    """
    conditions = conditions_of(found.runs, options.measure)
    items = built_in_items(conditions, options) if specs is None else _items_of(found.runs, specs, options)
    outputs, stamp = Outputs(folder), Stamp(command="figures", inputs=inputs)
    with outputs.lock(_MANIFEST):
        earlier = _earlier_entries(outputs, stamp)
        entries = {item.stem: _Entry(_digest(item, options)) for item in items}
        for stem, entry in entries.items():
            if (old := earlier.get(stem)) and old.digest == entry.digest and all(map(outputs.is_untouched, old.files)):
                entries[stem] = old
        stale = [item for item in items if entries[item.stem] is not earlier.get(item.stem)]
        formats = ("png", "pdf", "csv", *(["tex"] if options.publication else []))
        files: dict[str, bytes] = {}
        for item, made in zip(stale, make_all(stale, options, formats, workers)):
            if made:
                own = {f"{item.stem}.{suffix}": content for suffix, content in made[1].items()}
                entries[item.stem].shown, entries[item.stem].files = made[0], list(own)
                files |= own

        shown = [entry.shown for entry in entries.values() if entry.shown]
        notes = notes_on(found, conditions, shown, options.measure)
        table = results_frame(conditions if options.measure == "las" else conditions_of(found.runs))
        listed = [f"- {escaping.markdown(line)}" for line in notes] or ["Nothing is missing, and no run collapsed."]
        files[RUNS] = csv_of(list(table), table.itertuples(index=False)).encode()
        files[NOTES] = "\n".join(["# Notes", "", *listed, ""]).encode()
        files[INDEX] = template("index.html").render(shown=shown, notes=notes).encode()
        for name, content in files.items():
            with outputs.writing(name, stamp, is_locked=True) as file:
                file.write(content)
        names = [*(name for entry in entries.values() for name in entry.files), RUNS, NOTES, INDEX]
        for name in {name for entry in earlier.values() for name in entry.files} - set(names):
            outputs.remove(name, stamp, is_locked=True)
        write_text(outputs.state / _MANIFEST, msgspec.json.encode(entries).decode())
    return [folder / name for name in names], notes


def _items_of(runs: Sequence[Run], specs: Mapping[str, Spec], options: Options) -> list[Item]:
    by_measure = cache(lambda measure: conditions_of(runs, measure))
    items = []
    for name, spec in specs.items():
        try:
            conditions = by_measure("las" if getattr(spec, "x", "") in HISTORY_AXES else spec.measure)
        except DataError as error:
            raise DataError(f"The entry {name}: {error}") from None
        warn_of_unknown_words(spec, conditions)
        items.append(item_of(name, conditions, spec, options))
    return items


def _earlier_entries(outputs: Outputs, stamp: Stamp) -> dict[str, _Entry]:
    """Return the record of the figures last written to this folder.

    Format 2 only listed its files; those that have not been modified since count as treeshift's.
    """
    if (listing := outputs.folder / _EARLIER_LISTING).is_file():
        names = [Path(line).name for line in listing.read_text("utf-8").splitlines()]
        for path in filter(Path.is_file, (outputs.folder / name for name in names)):
            if path.stat().st_mtime <= listing.stat().st_mtime:
                outputs.adopt(path.name, stamp)
        listing.unlink()
        return {"": _Entry("", files=names)}
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((outputs.state / _MANIFEST).read_bytes(), type=dict[str, _Entry])
    return {}


def _digest(item: Item, options: Options) -> str:
    def described(condition: Condition) -> str:
        return repr((condition.key, [(s.run.name, s.on("dev"), s.on("test"), s.record.cost) for s in condition.scores]))

    return short_digest(_code_version(), repr(options), item.definition, *map(described, item.conditions))


@cache
def _code_version() -> str:
    """Return a text that changes with the code that draws, also in an editable install."""
    files = sorted(path for path in Path(__file__).parents[1].glob("*/*.*") if path.is_file())
    return repr((matplotlib.__version__, [(path.stat().st_size, path.stat().st_mtime) for path in files]))
