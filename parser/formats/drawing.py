"""A dependency tree as SVG, with arcs above its words."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import accumulate

from treeshift.parser.sentence import Tree

STYLE = """
svg.tree { display: block; direction: ltr; }
svg.tree path { fill: none; stroke: #888; }
svg.tree text { font-size: 14px; text-anchor: middle; fill: #1c1c1c; unicode-bidi: plaintext; }
svg.tree .label, svg.tree .tag { font-size: 10.5px; fill: #555; }
svg.tree .label { paint-order: stroke; stroke: #fff; stroke-width: 3px; }
svg.tree .marked path { stroke: #d55e00; stroke-width: 2; }
svg.tree .marked text { fill: #b04a00; font-weight: 600; }
"""
# These are in pixels.
_LEVEL, _LINE, _GAP, _ASIDE = 22, 16, 18, 6
_WORD_CHARACTER, _LABEL_CHARACTER = 8.5, 6.5


def runs_leftwards(forms: Sequence[str]) -> bool:
    """Return whether a sentence is written from right to left, ignoring links and names in Latin letters."""
    directions = Counter(_direction(form) for form in forms if form[:1] != "@" and "://" not in form)
    return directions["R"] + directions["AL"] > directions["L"] / 2


def _direction(form: str) -> str | None:
    return next((kind for kind in map(unicodedata.bidirectional, form) if kind in ("L", "R", "AL")), None)


def _width(text: str) -> float:
    """Return about how many small Latin letters wide a text is."""
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 2
    is_broad = character.isupper() or character in "mw@%" or ord(character) > 0x900  # the Indic scripts start there
    return 1.4 if is_broad else 1


def _levels(heads: Sequence[int]) -> dict[int, int]:
    """Return how high each word's arc must go to pass over the shorter ones. Words count from 0."""
    spans = {word: sorted((word, head - 1)) for word, head in enumerate(heads) if head}
    highest = [0] * len(heads)  # over the gap after each word
    levels = {}
    for word, (low, high) in sorted(spans.items(), key=lambda entry: entry[1][1] - entry[1][0]):
        levels[word] = 1 + max(highest[low:high], default=0)
        highest[low:high] = [levels[word]] * (high - low)
    return levels


def tree_svg(forms: Sequence[str], tree: Tree, *, tags: Sequence[str] = (), marked: Sequence[bool] = ()) -> str:
    """Return a drawing for a page that has STYLE. `tags` go under the words, and `marked` words stand out."""
    widths = [
        _GAP + max(_WORD_CHARACTER * _width(form), _LABEL_CHARACTER * max(_width(label), _width(tag)))
        for form, label, tag in zip(forms, tree.labels, tags or [""] * len(forms))
    ]
    total = round(sum(widths))
    middles = [round(end - width / 2) for end, width in zip(accumulate(widths), widths)]
    if runs_leftwards(forms):
        middles = [total - middle for middle in middles]
    levels = _levels(tree.heads)
    floor = round(_LEVEL * (max(levels.values(), default=0) + 1.7))
    words = []
    for word, (form, head, label) in enumerate(zip(forms, *tree)):
        end = middles[word]
        if head:
            start = middles[head - 1] + (_ASIDE if middles[head - 1] < end else -_ASIDE)
            top = floor - _LEVEL * levels[word]
            path = f"M{start} {floor}V{top}H{end}"
        else:
            start, top = end, _LINE
            path = f"M{end} {top}"
        parts = [
            f'<path d="{path}V{floor}m-3 -6l3 6l3 -6"/>',
            f'<text class="label" x="{(start + end) // 2}" y="{top - 3}">{escape(label)}</text>',
            f'<text x="{end}" y="{floor + _LINE}">{escape(form)}</text>',
        ]
        if tags:
            parts.append(f'<text class="tag" x="{end}" y="{floor + 2 * _LINE}">{escape(tags[word])}</text>')
        opening = '<g class="marked">' if marked and marked[word] else "<g>"
        words.append(f"{opening}{''.join(parts)}</g>")
    height = floor + _LINE * (2 if tags else 1) + _ASIDE
    size = f'width="{total}" height="{height}" viewBox="0 0 {total} {height}"'
    return f'<svg class="tree" {size} role="img" aria-label="{escape(" ".join(forms))}">{"".join(words)}</svg>'
