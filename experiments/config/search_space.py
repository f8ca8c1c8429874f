"""The settings that `tune` searches, from overrides such as `recipe.lr=tag(log,interval(1e-4,1e-2))`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from treeshift.experiments.config.overrides import parse, quoted
from treeshift.parser.errors import SettingsError

_REPEATS = ("seed", "fold")  # these are averaged over, and never searched
_MOST_CHOICES = 1000


@dataclass(frozen=True)
class Interval:
    """A search range from `low` to `high`. It holds only integers if both ends are integers."""

    low: float
    high: float
    log: bool


Dimension = Interval | list[Any]


def split_search(overrides: Sequence[str]) -> tuple[dict[str, Dimension], list[str]]:
    """Return the search space by key, and the other overrides.

    It is empty unless some override uses interval() or choice(). If one does, lists and ranges are searched too.
    """
    parsed: dict[str, Any] = {line: parse(quoted(line)) for line in overrides}
    swept = {line: each for line, each in parsed.items() if each.is_sweep_override()}
    asks = [
        line
        for line, each in swept.items()
        if each.is_interval_sweep() or (each.is_choice_sweep() and not each.value().simple_form)
    ]
    if repeat := next((line for line in asks if swept[line].key_or_group in _REPEATS), None):
        raise SettingsError(f"{repeat}: seeds and folds are not searched. List them with commas to average over them.")
    searched = {line: each for line, each in swept.items() if asks and each.key_or_group not in _REPEATS}
    space = {each.get_key_element(): _dimension(line, each) for line, each in searched.items()}
    return space, [line for line in overrides if line not in searched]


def _dimension(line: str, override: Any) -> Dimension:
    sweep = override.value()
    if override.is_interval_sweep():
        interval = Interval(sweep.start, sweep.end, "log" in sweep.tags)
        if not -math.inf < interval.low < interval.high < math.inf or (interval.log and interval.low <= 0):
            raise SettingsError(f"{line}: an interval goes from a number to a larger one, and from above 0 with log.")
        return interval
    if override.is_range_sweep() and (not sweep.step or (sweep.stop - sweep.start) / sweep.step > _MOST_CHOICES):
        raise SettingsError(f"{line} has more than {_MOST_CHOICES:,} values. Use interval().")
    if not (override.is_range_sweep() or hasattr(sweep, "list")):
        raise SettingsError(f"{line}: tune searches interval(), choice() and range().")
    values = list(
        dict.fromkeys(
            parse(f"key={text}").value() for text in override.sweep_string_iterator() if not text.startswith(("[", "{"))
        )
    )
    if len(values) != len(set(override.sweep_string_iterator())) or not values:
        raise SettingsError(f"{line}: the choices must be numbers or words.")
    return values
