"""Users' names and words stay text in every format that would otherwise interpret them."""

import re

from treeshift.parser.system.files import shortened

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "μ": r"$\mu$",
    "Δ": r"$\Delta$",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def latex(text: str) -> str:
    """Return text that LaTeX prints as it is."""
    return "".join(_LATEX.get(character, character) for character in text)


def markdown(text: str) -> str:
    """Return text that Markdown shows as it is."""
    return re.sub(r"([\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def file_stem(text: str) -> str:
    """Return a text as a short and safe name for a file."""
    return shortened(re.sub(r"[^\w.+-]+", "_", text).replace("_-", "-").strip("_.")[:150], 220)
