"""A picture of one run's history."""

import io

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Options, Plot
from treeshift.analysis.records.tables import Columns

_PANELS = {"training loss": ("loss/", "auxiliary/"), "dev LAS": ("dev_las/",)}


def picture_of(name: str, history: Columns) -> bytes:
    """Return a PNG of a run's losses and its dev LAS over its updates."""
    colours: dict[str, str] = {}
    with drawing.styled():
        figure, panels = drawing.panels(len(_PANELS), len(_PANELS), Options())
        for axes, (quantity, prefixes) in zip(panels, _PANELS.items()):
            for key in (key for key in history if key.startswith(prefixes)):
                label = key.partition("/")[2]
                colour = colours.setdefault(label, drawing.PALETTE[len(colours) % len(drawing.PALETTE)])
                axes.plot(history["updates"], history[key], ".-", color=colour, label=label)
            axes.set(xlabel="updates", ylabel=quantity)
        drawing.finish(Plot(name, "", [], [], figure), Options())
        content = io.BytesIO()
        figure.savefig(content, format="png")
    return content.getvalue()
