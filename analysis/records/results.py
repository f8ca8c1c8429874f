"""The results, histories and scores by relation, as pandas frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from treeshift.analysis.records.columns import Values
from treeshift.analysis.records.conditions import Condition, Score, measures_of
from treeshift.analysis.records.filters import varying
from treeshift.analysis.records.measures import COSTS

# These columns come first, and are always there.
DOCUMENTED = (
    *("large", "small", "size", "small_size", "subset", "extra", "folds", "setup", "embedding", "method", "variant"),
    *("w", "mu", "treebank", "role"),
)
_WHOLE_NUMBERS = ("size", "small_size", "fold")


def documented(columns: Values) -> dict[str, Any]:
    """Return a score's values for the columns that every results table has."""
    found = {column: columns.get(column) for column in DOCUMENTED}
    return found | {
        "folds": found["folds"] or "",
        "extra": found["extra"] or ("" if "extra" in columns else None),
    }


def results_frame(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return a row for each run, treebank and split, with a column for every setting and every measure."""
    scores = [score for condition in conditions for score in condition.scores]
    collapsed = {score for condition in conditions for score in condition.collapsed()}
    measures = [name for name in measures_of(score.run for score in scores) if name not in (*COSTS, "joint_las")]
    settings = pd.DataFrame([score.columns for score in scores], dtype=object)
    first = pd.DataFrame(
        [{"run": s.run.name, **documented(s.columns), "seed": s.seed, "fold": s.fold} for s in scores], dtype=object
    )
    last = pd.DataFrame(
        {name: [cost(score.record, score.treebank) for score in scores] for name, cost in COSTS.items()}
        | {"collapsed": [score in collapsed for score in scores], "stand_ins": list(map(_stand_ins, scores))}
    )
    others = settings.drop(columns=first.columns, errors="ignore").dropna(axis=1, how="all").sort_index(axis=1)
    splits = pd.DataFrame(
        [
            (split, *map(score.on(split).get, (*measures, "words")), score.on(split, joint=True).las)
            for score in scores
            for split in ("dev", "test")
        ],
        columns=["split", *measures, "words", "joint_las"],
    )
    first, last, others = (each.loc[each.index.repeat(2)].reset_index(drop=True) for each in (first, last, others))
    return pd.concat([first, splits, last, others], axis=1)


def with_number_types(table: pd.DataFrame) -> pd.DataFrame:
    """Return a frame whose numeric columns have numeric types, with NaN where a value is missing."""
    table = table.infer_objects()
    for column in table.columns[table.dtypes == "object"]:
        present = table[column].dropna()
        is_numeric = pd.api.types.infer_dtype(present) in ("integer", "floating", "mixed-integer-float", "empty")
        if is_numeric and column not in _WHOLE_NUMBERS and (len(present) or column in ("w", "mu")):
            table[column] = table[column].astype(float)
    return table


def _stand_ins(score: Score) -> str:
    return "; ".join(f"{name}: {origin.stand_in}" for name, origin in score.record.origins.items() if origin.stand_in)


def _with_settings(conditions: Sequence[Condition]) -> Iterator[tuple[Score, dict[str, Any]]]:
    """Yield each score with its documented columns and the settings that vary."""
    scores = [score for condition in conditions for score in condition.scores]
    differing = varying([score.columns for score in scores])
    for score in scores:
        own = {column: score.columns.get(column) for column in ("seed", "fold", *differing)}
        yield score, {"run": score.run.name, **documented(score.columns), **own}


def history_frame(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return a row for each run and evaluation. A run that only scores a model repeats that model's history."""
    by_run = {score.run.name: (score, settings) for score, settings in _with_settings(conditions)}
    rows = []
    for score, settings in by_run.values():
        own = {column: value for column, value in settings.items() if column not in ("treebank", "role")}
        history = score.run.history()
        rows += [own | dict(zip(history, values)) for values in zip(*history.values())]
    return pd.DataFrame(rows, dtype=object)


def relations_frame(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return a row for each run, treebank, split and relation, with its counts, precision, recall and F1."""
    rows = []
    for score, settings in _with_settings(conditions):
        for split in ("dev", "test"):
            counts = score.run.relations(score.treebank, split)
            for relation, gold, system, correct in zip(*(counts[k] for k in ("relation", "gold", "system", "correct"))):
                numbers = {"split": split, "relation": relation, "gold": gold, "system": system, "correct": correct}
                shares = {"precision": (correct, system), "recall": (correct, gold), "f1": (2 * correct, gold + system)}
                rows.append(settings | numbers | {k: 100 * a / b if b else 0.0 for k, (a, b) in shares.items()})
    return pd.DataFrame(rows, dtype=object)
