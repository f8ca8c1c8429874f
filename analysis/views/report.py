"""The whole analysis as one HTML page that needs no network."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.drawing import styled
from treeshift.analysis.charts.names import readable
from treeshift.analysis.charts.plotting import plot_of
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.runs import Found
from treeshift.analysis.stats.choosing import choices
from treeshift.analysis.views.browser import browser_of
from treeshift.analysis.views.catalogue import built_in_items, notes_on
from treeshift.analysis.views.commands import Commands, training_command
from treeshift.analysis.views.disagreements import Disagreement, differing, disagreements, relations
from treeshift.analysis.views.findings import Finding
from treeshift.analysis.views.items import make_all, shown_of
from treeshift.analysis.views.pages import template
from treeshift.parser.errors import DataError
from treeshift.parser.formats.drawing import STYLE, tree_svg


def _image(png: bytes, title: str, inches: float) -> dict[str, str]:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return {"source": source, "title": title, "width": str(round(100 * inches))}


def image_of(figure: Figure, title: str) -> dict[str, str]:
    """Return what a page needs to show a figure."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return _image(content.getvalue(), title, figure.get_figwidth())


def _trees(entry: Disagreement, names: Sequence[str]) -> list[dict[str, Any]]:
    """Return the gold tree, if the run has it, and each parse with its errors marked."""
    drawn = [{"name": "Gold", "tree": tree_svg(entry.gold.forms, entry.gold.tree)}] if entry.gold else []
    for name, parse, other, right in zip(names, entry.parses, entry.parses[::-1], entry.correct):
        tree = tree_svg(parse.forms, parse.tree, marked=differing(parse, entry.gold or other))
        drawn.append({"name": f"{name}: {right} of {len(parse)} words right", "tree": tree})
    return drawn


def _training_curves(conditions: Sequence[Condition], options: Options) -> dict[str, str] | None:
    """Return the dev scores over training, unless the runs were evaluated only once."""
    try:
        plot = plot_of(conditions, PlotSpec(x="updates", measure=options.measure), options)
    except DataError:
        return None
    return image_of(plot.figure, plot.heading) if len(plot.rows) > len({row["run"] for row in plot.rows}) else None


def _detail(finding: Finding, options: Options, commands: Commands) -> dict[str, Any]:
    sides = {readable(finding.name_of(each)): each for each in (finding.baseline, finding.winner) if each}
    changes = relations(finding.baseline, finding.winner)
    return {
        "title": finding.target,
        "recommendation": finding.recommendation(),
        "outlook": finding.outlook(),
        "command": training_command(finding.winner, commands),
        "notes": finding.notes,
        "comparison": shown_of(finding.comparison(), "", in_words=False),
        "curves": _training_curves(list(sides.values()), options),
        "relations": changes and shown_of(changes, "", in_words=False),
        "trees": [_trees(entry, list(sides)) for entry in disagreements(finding.baseline, finding.winner)],
    }


def render(found: Found, options: Options, commands: Commands, opening: str = "", workers: int = 1) -> str:
    """Return the report as HTML. `opening` is HTML that goes before all the rest."""
    page = template("report.html")
    if not found.runs:
        return page.render(tree_style=STYLE, opening=opening)
    conditions = conditions_of(found.runs, options.measure)
    items = [item for item in built_in_items(conditions, options) if not item.stem.startswith("papers/")]
    made = list(filter(None, make_all(items, options, ["png"], workers)))
    with styled():
        details = [_detail(Finding(choice), options, commands) for choice in choices(conditions)]
    return page.render(
        tree_style=STYLE,
        opening=opening,
        count=len(found.runs),
        findings=details,
        notes=notes_on(found, conditions, (shown for shown, _ in made), options.measure),
        images=[_image(files["png"], shown.title, shown.width) for shown, files in made if shown.width],
        tables=[shown for shown, _ in made if not shown.width],
        browser=browser_of(found.runs, options.measure, commands),
    )
