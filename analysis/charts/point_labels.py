"""Labels of single points, kept clear of each other and of a plot's lines."""

import math

from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

_KIND = "point label"
_OFFSETS = [  # in points, the nearest first
    (1.3 * reach * math.cos(step * math.pi / 6), reach * math.sin(step * math.pi / 6))
    for reach in (14, 21, 28)
    for step in range(12)
]


def label_point(axes: Axes, text: str, point: tuple[float, float]) -> Annotation:
    """Add a label with a thin line to its point. `part_labels` finds its place, once the layout is final."""
    leader = {"arrowstyle": "-", "linewidth": 0.5, "color": "black", "shrinkA": 0, "shrinkB": 1}
    centred = {"horizontalalignment": "center", "verticalalignment": "center", "fontsize": 7}
    label = axes.annotate(text, point, xytext=(0, 0), textcoords="offset points", arrowprops=leader, gid=_KIND)
    label.update(centred | {"bbox": {"pad": 0, "visible": False}})
    return label


def _strokes(axes: Axes) -> list[Path]:
    lines = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
    return lines + [bars.get_transform().transform_path(bar) for bars in axes.collections for bar in bars.get_paths()]


def part_labels(axes: Axes) -> None:
    """Move each label to the nearest free place. One that finds none is left out."""
    labels = [text for text in axes.texts if isinstance(text, Annotation) and text.get_gid() == _KIND]
    if not labels:
        return
    strokes = _strokes(axes)
    taken: list[Bbox] = []
    for label in labels:
        for offset in _OFFSETS:
            label.set_position(offset)
            label.get_window_extent()  # moves the text, and measures its line too
            box = Text.get_window_extent(label).padded(2 * axes.figure.dpi / 72)
            leader = Path([axes.transData.transform(label.xy), box.get_points().mean(0)])
            if (
                all(axes.bbox.contains(*corner) for corner in box.get_points())
                and not any(box.overlaps(other) or leader.intersects_bbox(other) for other in taken)
                and not any(stroke.intersects_bbox(box, filled=False) for stroke in strokes)
            ):
                taken.append(box)
                strokes.append(leader)
                break
        else:
            label.set_visible(False)
