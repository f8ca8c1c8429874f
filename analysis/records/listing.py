"""A row for each run, finished or not, and the settings in which those rows differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from treeshift.analysis.records.columns import DATA_OPTIONS, Values, columns_of, section_of, without_constant_details
from treeshift.analysis.records.filters import hash_of, varying
from treeshift.analysis.records.labels import as_text, setup_label, variant_label
from treeshift.analysis.records.measures import COSTS, SIZES
from treeshift.analysis.records.record import Record, RunPlan, TargetRecord

_FIRST = ("large", "small", "extra", "size", "small_size", "method", "embedding", "recipe", "w", "mu")


class Listed(NamedTuple):
    """One row of `treeshift runs`.

    `values` has the run's settings, its target's score as `dev_las`, and each treebank's as `dev_las/NAME`.
    """

    values: Values
    identity: Values


def target_of(record: Record) -> TargetRecord | None:
    """Return the treebank that a run is judged on: the small one, if it is scored on that."""
    return max(reversed(record.targets.values()), key=lambda target: target.role == "small", default=None)


def listed(run: Record | RunPlan) -> Listed:
    """Return a run's row."""
    values, identity = columns_of(run)
    values |= {"run": run.name, "hash": hash_of(run.name)}
    if isinstance(run, RunPlan):
        return Listed(values | {"treebank": values.get("small") or values.get("large")}, identity)
    values |= {"seconds": run.cost.seconds, "updates": run.cost.updates, "finished": run.finished}
    if target := target_of(run):
        values |= {"treebank": target.name, "role": target.role, "test_set": target.evaluation}
        values["fold"] = target.fold if values["fold"] is None else values["fold"]
        values |= {name: cost(run, target.name) for name, cost in COSTS.items()}
        for treebank, splits in run.scores.items():
            for split in ("dev", "test"):
                scores = {f"{split}_{name}": value for name, value in splits[split].items()}
                values |= {
                    f"{name}/{treebank}": value for name, value in scores.items() if name[len(split) + 1 :] not in SIZES
                }
                values |= scores if treebank == target.name else {}
        values |= run.scores[target.name].dev  # so that nothing is chosen on test by accident
    return Listed(values, identity)


def differing_settings(rows: Sequence[Listed]) -> list[str]:
    """Return the settings in which runs differ, without those that other settings imply.

    This also adds the label columns to the rows.
    """
    distinct = {frozenset(row.identity.items()): row.identity for row in rows}
    keys = dict(zip(distinct, without_constant_details(list(distinct.values()))))
    labels: dict[Any, Values] = {}
    for row in rows:
        key = keys[frozenset(row.identity.items())]
        if id(key) not in labels:
            labels[id(key)] = {column: value for column, value in key.items() if column not in row.values}
            labels[id(key)] |= {
                "setup": setup_label(key),
                "variant": variant_label(key, row.values.get("sampling_weight")),
            }
        row.values.update(labels[id(key)])
    described = ("precision", *DATA_OPTIONS, "fold", "seed")
    others = varying(
        [{column: row.values.get(column) for column in described if row.values.get(column) is not None} for row in rows]
    )
    columns = sorted(varying(list(keys.values())), key=lambda c: (_FIRST.index(c) if c in _FIRST else len(_FIRST), c))
    if "init.version" in columns:
        columns = list(dict.fromkeys("init" if section_of(column) == "init" else column for column in columns))
    if any(column.endswith((".version", ".test_set")) for column in columns):  # say which setting changed the data
        columns += [c for c in varying([row.values for row in rows]) if c.startswith("pairing.") and len(columns) < 12]
    return [*columns, *(column for column in described if column in others)]


def labels_of(runs: Sequence[Record | RunPlan]) -> dict[str, str]:
    """Return for each run's name the settings in which it differs from the others, and its hash."""
    rows = list(map(listed, runs))
    columns, labels = differing_settings(rows), {}
    for values in (row.values for row in rows):
        if words := [f"{column}={as_text(values[column])}" for column in columns if values.get(column) is not None]:
            labels[values["run"]] = f"{' '.join(words)} ({values['hash']})"
    return labels
