"""The whole analysis as one HTML page that needs no network."""

import base64
import io
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2
from matplotlib.figure import Figure

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.measures import measured
from treeshift.analysis.records.runs import Found
from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.stats.choosing import choices
from treeshift.analysis.views import drawing
from treeshift.analysis.views.artifacts import Options, Plot, Table
from treeshift.analysis.views.commands import Commands, training_command
from treeshift.analysis.views.differences import Disagreement, differing, disagreements, relations
from treeshift.analysis.views.figures import artifacts_of, styled, warnings_of
from treeshift.analysis.views.findings import Finding
from treeshift.analysis.views.histories import training_curves
from treeshift.analysis.views.names import readable
from treeshift.analysis.views.omissions import omissions
from treeshift.parser.formats.drawing import STYLE, tree_svg


def image_of(figure: Figure, title: str) -> dict[str, str]:
    """Return what a page needs to show a figure."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    source = "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
    return {"source": source, "title": title, "width": str(round(100 * figure.get_figwidth()))}


def template(name: str) -> jinja2.Template:
    """Return one of this folder's HTML templates, which escapes all that it is given."""
    text = resources.files(__package__).joinpath(name).read_text("utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(text)


def _trees(entry: Disagreement, names: Sequence[str]) -> list[dict[str, Any]]:
    """Return the gold tree, if the run has it, and each parse with its errors marked."""
    drawn = [{"name": "Gold", "tree": tree_svg(entry.gold.forms, entry.gold.tree)}] if entry.gold else []
    for name, parse, other, right in zip(names, entry.parses, entry.parses[::-1], entry.correct):
        tree = tree_svg(parse.forms, parse.tree, marked=differing(parse, entry.gold or other))
        drawn.append({"name": f"{name}: {right} of {len(parse)} words right", "tree": tree})
    return drawn


def _detail(finding: Finding, commands: Commands) -> dict[str, Any]:
    sides = {
        readable(finding.name_of(condition)): condition for condition in (finding.baseline, finding.winner) if condition
    }
    if curves := training_curves(finding.target, sides):
        drawing.finish(curves.figure, curves.title, curves.notes)
    return {
        "title": finding.target,
        "recommendation": finding.recommendation(),
        "outlook": finding.outlook(),
        "command": training_command(finding.winner, commands),
        "notes": finding.notes,
        "comparison": finding.comparison(),
        "curves": curves and image_of(curves.figure, curves.title),
        "relations": relations(finding.baseline, finding.winner),
        "trees": [_trees(entry, list(sides)) for entry in disagreements(finding.baseline, finding.winner)],
    }


def render(found: Found, options: Options, commands: Commands, opening: str = "") -> str:
    """Return the report as HTML. `opening` is HTML that goes before all the rest."""
    page = template("report.html")
    if not found.runs:
        return page.render(tree_style=STYLE, opening=opening)
    conditions = conditions_of(measured(found.runs, options.measure))
    notes, images, tables = warnings_of(found, conditions), [], []
    drawn: set[Condition] = set()
    with styled():
        details = [_detail(Finding(choice), commands) for choice in choices(conditions)]
        for artifact in artifacts_of(conditions, options):
            drawn.update(artifact.conditions)
            if isinstance(artifact, Plot):
                images.append(image_of(artifact.figure, artifact.title))
                notes += [f"Missing from {artifact.title}: {gap}" for gap in artifact.missing]
            else:
                tables.append(artifact)
    notes += omissions(found.runs, conditions, drawn, options.measure)
    shown = ("treebank", "approach", "embedding", "setup", "size", "small_size", "w", "mu")
    rows = [
        {
            **{key.replace("_", " "): getattr(condition.factors, key) for key in shown},
            "seed": score.seed,
            "fold": score.fold,
            **{f"{split} {options.label}": score.on(split).las for split in ("dev", "test")},
            "seconds": round(score.record.cost.seconds),
            "collapsed": "yes" if score in condition.collapsed() else None,
            "directory": f"{score.run.name} (exported)" if score.run.exported else str(score.run.path),
        }
        for condition in conditions
        for score in condition.scores
    ]
    runs = Table("runs", "", "Runs", [], rows)
    return page.render(
        tree_style=STYLE,
        opening=opening,
        count=len(found.runs),
        findings=details,
        notes=notes,
        images=images,
        tables=tables,
        runs=runs,
    )
