"""The data behind the report's run browser, which browser.js shows."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

import msgspec

from treeshift.analysis.records.columns import columns_of
from treeshift.analysis.records.listing import differing_settings, listed, target_of
from treeshift.analysis.records.runs import Run
from treeshift.analysis.views.commands import Commands


def browser_of(runs: Sequence[Run], measure: str, commands: Commands) -> dict[str, str]:
    """Return the page's three scripts: Plotly, the runs as JSON, and the browser itself."""
    rows = [listed(run.record) for run in runs]
    differing = differing_settings(rows)
    settings = [columns_of(run.record).values for run in runs]
    common = {key: value for key, value in settings[0].items() if all(each.get(key, ...) == value for each in settings)}
    treebank = ["treebank"] if len({row.values.get("treebank") for row in rows}) > 1 else []
    columns = ["hash", *differing, *treebank, f"dev_{measure}", f"test_{measure}", "seconds"]
    entries = []
    for run, row, own in zip(runs, rows, settings):
        values = {key: value for key, value in own.items() if key not in common}
        values |= {column: row.values.get(column) for column in (*columns, "run", "treebank")}
        place = f"exported in {run.path.name}" if run.exported else str(run.path)
        entries.append({"values": values, "place": place, "command": commands(run), **_tables(run, measure)})
    data = {"columns": columns, "common": common, "runs": entries, "measure": measure}
    return {
        "library": resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        "data": msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        "script": resources.files(__package__).joinpath("browser.js").read_text("utf-8"),
    }


def _tables(run: Run, measure: str) -> dict[str, Any]:
    """Return a run's scores, its curves, and its target's test scores by relation."""
    history, target = run.history(), target_of(run.record)
    curves = {key: column for key, column in history.items() if key.startswith(("loss", f"dev_{measure}/", "updates"))}
    relations = run.relations(target.name, "test") if target else {}
    scores = {
        name: {split: {k: round(v, 2) for k, v in each[split].items()} for split in ("dev", "test")}
        for name, each in run.scores.items()
    }
    return {"curves": curves, "relations": list(zip(*relations.values())), "scores": scores}
