"""Display names. A figure for a paper puts the config's names into words, and a user's own names come before those."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from treeshift.analysis.records.labels import as_text, size_label
from treeshift.analysis.records.measures import label_of

CHOSEN = "chosen on dev"  # identifies the best of several values
Settings = Iterable[tuple[str, Any]]

_VALUES = {
    "stl_small": "target only",
    "stl_large": "source only",
    "mtl_shared": "multi-task",
    "mtl_unshared": "multi-task (unshared MLPs)",
    "domain_embedding": "domain embedding",
    "finetune": "fine-tuning",
    "word_pos": "words and tags",
    "word_char": "words and characters",
    "word_pos_char": "words, tags and characters",
    "word_pos_bert": "words, tags and BERT",
    "word_char_bert": "words, characters and a transformer",
    **{name: name.upper() for name in ("isdt", "ewt", "gum", "gsd", "dwa", "lbtw", "bert")},
    **{name: name.upper() for name in ("atis", "imst", "idt", "ksl", "ssj", "sst")},
    **{name.lower(): name for name in ("ParTUT", "PoSTWITA", "tweeDe", "Tweebank", "TwittIrish", "DANTEStocks")},
    **{name.lower(): name for name in ("Sequoia", "Rhapsodie", "Porttinari")},
    "kgsd": "Korean GSD",
    "twittiro": "TWITTIRÒ",
}
_COLUMNS = {
    "mu": "μ",
    "size": "source sentences",
    "small_size": "target sentences",
    "large": "source",
    "small": "target",
    "recipe.lr": "learning rate",
    "recipe.lstm_hidden": "LSTM width",
    "max_updates": "updates",
}
_NOUNS = {"loss_weight": "weights", "task_schedule": "schedule", "sampling_weight": "sampler", "auxiliary": "loss"}
_FLAGS = {"init": "warm start", "unlabelled": "model-labelled text", "leak": "test documents in training"}
_SELF_EXPLAINING = (
    "method",
    "embedding",
    "recipe",
    "treebank",
    "large",
    "small",
    "domain",
    "pairing",
    "variant",
    "setup",
)


@dataclass(frozen=True)
class Names:
    """Display names. `own` maps a column, a value or `column=value` to the user's name for it."""

    own: Mapping[str, str] = field(default_factory=dict)
    in_words: bool = False

    def column(self, column: str) -> str:
        """Return a column's display name."""
        if column in self.own or not self.in_words:
            return self.own.get(column, column)
        return _COLUMNS.get(column) or re.sub(r"^(recipe|auxiliary)\.|[._]+", " ", column).strip()

    def measure(self, measure: str) -> str:
        """Return a measure's display name."""
        return self.own.get(measure, label_of(measure))

    def value(self, column: str, value: Any) -> str:
        """Return a value's display name without its column's, as for a cell under that column's heading."""
        text = as_text(value)
        if (named := self._own(column, value)) is not None:
            return named
        if column.endswith("size") and column in _COLUMNS:
            return size_label(value)
        if column == "pairing" and self.in_words:
            return " + ".join(_VALUES.get(part, part) for part in text.split("_"))
        return (_VALUES | {"word": "words"}).get(text, text) if self.in_words else text

    def setting(self, column: str, value: Any) -> str:
        """Return a value's display name, preceded by its column's unless the value is clear alone."""
        if (named := self._own(column, value)) is not None:
            return named
        if value is None or (value is False and column in _FLAGS):
            return f"no {_FLAGS.get(column) or self.column(column)}"
        if value is True and column in _FLAGS:
            return _FLAGS[column]
        if column == "role":
            return f"{_COLUMNS.get(value, value) if self.in_words else value} treebank"
        if value == CHOSEN:
            return f"{self.column(column)} {CHOSEN}"
        if column in _SELF_EXPLAINING or column in _NOUNS:
            return f"{self.value(column, value)} {_NOUNS.get(column, '')}".strip()
        return f"{self.column(column)}{' = ' if self.in_words else '='}{self.value(column, value)}"

    def settings(self, settings: Settings) -> str:
        """Return the display text of several settings. Unset ones are left out, unless all are unset."""
        settings = list(settings)
        given = [(key, value) for key, value in settings if value not in (None, "") and (value or key not in _FLAGS)]
        return ", ".join(self.setting(*each) for each in given or settings[:1])

    def text(self, text: str) -> str:
        """Return a built-in caption or label, with its config names (such as mtl_shared) replaced by display names."""
        return self._known.sub(lambda found: self._by_name[found[0]], text) if self._by_name else text

    def _own(self, column: str, value: Any) -> str | None:
        text = as_text(value)
        return self.own.get(f"{column}={text}", self.own.get(text) if isinstance(value, str) else None)

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return {**(_VALUES | {"mu": "μ", "small_size": _COLUMNS["small_size"]} if self.in_words else {}), **self.own}

    @cached_property
    def _known(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._by_name, key=len, reverse=True)))
        return re.compile(rf"(?<![\w/.-])({names})(?![\w/-])")


def readable(text: str) -> str:
    """Return a text with config names replaced by words, such as "multi-task" for mtl_shared."""
    return _IN_WORDS.text(text)


_IN_WORDS = Names(in_words=True)
