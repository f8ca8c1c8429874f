"""The geometry of a dependency tree, drawn as arcs above its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from treeshift.parser.sentence import Sentence

_LEVEL, _CHARACTER, _GAP = 22, 7.5, 16


@dataclass(frozen=True)
class Arc:
    """This is one word and the arc that leads to it. `path` is in SVG."""

    path: str
    label: str
    label_at: tuple[float, float]
    word: str
    word_at: float
    marked: bool


@dataclass(frozen=True)
class Drawing:
    """This is a whole tree, with its width and the height at which its words stand."""

    width: float
    baseline: float
    arcs: list[Arc]


def draw(sentence: Sentence, marked: Sequence[bool]) -> Drawing:
    """Lay out a sentence's tree. `marked` says which words' arcs are to stand out."""
    widths = [max(5, len(form)) * _CHARACTER + _GAP for form in sentence.forms]
    xs = [end - width / 2 for end, width in zip(accumulate(widths), widths)]
    spans = {word: sorted((word, head - 1)) for word, head in enumerate(sentence.heads) if head}
    levels: dict[int, int] = {}
    for word, (low, high) in sorted(spans.items(), key=lambda entry: entry[1][1] - entry[1][0]):
        below = (level for other, level in levels.items() if spans[other][0] < high and spans[other][1] > low)
        levels[word] = 1 + max(below, default=0)
    floor = _LEVEL * (max(levels.values(), default=0) + 1.7)
    arcs = []
    for word, (form, head, label) in enumerate(zip(sentence.forms, *sentence.tree)):
        end = xs[word]
        start = xs[head - 1] + (6 if head - 1 < word else -6) if head else end
        top = floor - _LEVEL * levels[word] if head else 0.7 * _LEVEL
        path = f"M{start} {floor if head else top}V{top}H{end}V{floor}m-3 -6l3 6l3 -6"
        arcs.append(Arc(path, label, ((start + end) / 2, top - 3), form, end, marked[word]))
    return Drawing(sum(widths), floor + 15, arcs)
