"""Choosing runs by terms such as `embedding=word_pos size=1000`."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

from treeshift.analysis.records.cells import Cell, Factors
from treeshift.analysis.records.runs import Run
from treeshift.analysis.records.tidy import cells_of
from treeshift.parser.errors import DataError, SettingsError

KEYS = [field.name for field in fields(Factors)]
_DATA = ("large", "small", "size", "small_size", "subset", "extra")


def _matches(value: object, wanted: str) -> bool:
    try:
        return float(wanted) == value
    except ValueError:
        text = "null" if value in (None, "") else str(value)
        return wanted in (text, text.partition(" ")[0])


def _terms(text: str) -> list[tuple[str, str]]:
    return [term.partition("=")[::2] for term in text.replace(",", " ").split()]


def _at_seed(cells: Iterable[Cell], text: str) -> list[Cell]:
    """Keep only the scores at the filter's seed, if it names one. A cell spans its seeds, so this narrows each."""
    seeds = [wanted for key, wanted in _terms(text) if key == "seed"]
    if not seeds:
        return list(cells)
    narrowed = (replace(c, scores=[s for s in c.scores if all(_matches(s.seed, n) for n in seeds)]) for c in cells)
    return [cell for cell in narrowed if cell.scores]


def matching(cells: Iterable[Cell], text: str) -> list[Cell]:
    """Return the cells that match every term of a filter."""
    kept = _at_seed(cells, text)
    for key, wanted in _terms(text):
        if key in KEYS:
            kept = [cell for cell in kept if _matches(getattr(cell.factors, key), wanted)]
        elif key != "seed":
            raise SettingsError(f"Cannot filter by {key!r}. The keys are: {', '.join(KEYS)}, seed.")
    return kept


def only(runs: Sequence[Run], filters: Sequence[str]) -> list[Run]:
    """Return the runs that match any of the filters, and the single-task baselines of those."""
    cells, kept = cells_of(runs), set()
    baselines = [cell for cell in cells if cell.single_task]
    for text in filters:
        if not (found := matching(cells, text)):
            raise DataError(f"No finished run matches {text}.")
        found += [
            cell for cell in _at_seed(baselines, text) if any(_serves(cell.factors, other.factors) for other in found)
        ]
        kept |= {score.run.name for cell in found for score in cell.scores}
    return [run for run in runs if run.name in kept]


def _serves(baseline: Factors, other: Factors) -> bool:
    data = [key for key in _DATA if getattr(baseline, key) is not None]
    return all(getattr(baseline, key) == getattr(other, key) for key in (*data, "folds", "setup", "embedding"))
