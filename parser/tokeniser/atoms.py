"""Atoms are the stretches of text between the places where a token may end. A token is one or more of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.units import (
    DIGIT,
    EMOJI,
    GAP,
    IDEOGRAPHIC,
    KINDS,
    LINK,
    LOWER,
    SPACE,
    TERMINAL,
    UPPER,
    Units,
)

_RARELY_ENDS, _ENOUGH_PLACES = 0.01, 200  # the share of the places between two kinds; their number
_IN_WORDS = [
    UPPER * KINDS + LOWER,
    *(kind * KINDS + kind for kind in (UPPER, LOWER, DIGIT)),
]  # closed unless shown open
_OFTEN_JOINS, _ENOUGH_JOINS = 0.005, 3  # the same, for the spaces between two kinds


class Atoms(NamedTuple):
    """A text's atoms, the smallest spans that tokens are built from. `is_open` says which may be joined to the next."""

    starts: np.ndarray
    stops: np.ndarray
    is_open: np.ndarray

    @classmethod
    def between(cls, units: Units, open_places: np.ndarray, closed_places: np.ndarray) -> "Atoms":
        """Return the atoms of a text that is cut at these positions. A position is the index of the unit after it."""
        closed, is_open = np.zeros((2, len(units.kinds) + 1), bool)
        closed[closed_places] = True
        is_open[open_places] = True
        stops = np.flatnonzero(units.solid & ~closed[1:]) + 1
        return cls(np.flatnonzero(units.solid & ~closed[:-1]), stops, is_open[stops])

    def in_chains(self) -> np.ndarray:
        """Return the indices of the atoms that may be joined to a neighbour."""
        return np.flatnonzero(self.is_open | np.append(False, self.is_open[:-1]))

    def only(self, numbers: np.ndarray) -> "Atoms":
        """Return the atoms with these indices."""
        return Atoms(self.starts[numbers], self.stops[numbers], self.is_open[numbers])

    def joined(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where the tokens start and stop, given the atoms that end one."""
        return self.starts[np.append(True, ends[:-1])], self.stops[ends]


def touching(units: Units) -> np.ndarray:
    """Return the positions between two units with no space.

    Protected spans, such as links, are never joined, except emoji in a row.
    """
    kinds = units.kinds
    plain = units.solid & ~((kinds >= LINK) & (kinds <= EMOJI))
    return np.flatnonzero((plain[:-1] & plain[1:]) | ((kinds[:-1] == EMOJI) & (kinds[1:] == EMOJI))) + 1


def within_tokens(units: Units, stops: np.ndarray) -> Atoms:
    """Return the atoms for splitting tokens into words, given the tokens' ends `stops`."""
    places = np.setdiff1d(touching(units), stops)
    return Atoms.between(units, places, places[:0])


def _spaces(units: Units) -> np.ndarray:
    return np.flatnonzero((units.kinds == SPACE) | (units.kinds == GAP))


def _pairs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return an id for each pair of adjacent character types that are both letters or digits, and 0 for other pairs."""
    in_words = (left >= UPPER) & (left < KINDS) & (right >= UPPER) & (right < KINDS)
    return np.where(in_words, left * KINDS + right, 0)


def _pairs_at(units: Units, places: np.ndarray) -> np.ndarray:
    """Return the ids of the character-type pairs at these positions, if both lie in one run of letters or digits."""
    left, right = units.kinds[places - 1], units.kinds[places]
    return np.where((left == right) | ((left == UPPER) & (right == LOWER)), _pairs(left, right), 0)


def _pairs_around(units: Units, spaces: np.ndarray) -> np.ndarray:
    kinds = np.where(units.kinds == UPPER, LOWER, units.kinds)
    return _pairs(kinds[spaces - 1], kinds[spaces + 1])


def _beside_terminal(features: Features, places: np.ndarray) -> np.ndarray:
    """Return which positions lie between a sentence-final mark and a Chinese or Japanese letter.

    They are always boundaries.
    """
    left, right = features.categories[places - 1], features.categories[places]
    return np.isin(np.minimum(left, right), IDEOGRAPHIC) & (np.maximum(left, right) == TERMINAL)


@dataclass(frozen=True)
class Habits:
    """The positions at which a language's tokens may end or continue. Only those positions are classified."""

    closed: Sequence[int] = ()  # pairs of kinds between which a token hardly ever ends, such as two small letters
    exceptions: Sequence[int] = ()  # hashes of the runs of letters in which one did, such as `cannot`
    spaced: Sequence[int] = ()  # pairs of kinds between which a token may hold a space

    @classmethod
    def with_any_spaces(cls) -> "Habits":
        """Return the rules for a language whose tokens may hold a space between any letters or digits."""
        kinds = np.array([LOWER, *range(DIGIT, KINDS)])
        return cls(spaced=_pairs(kinds[:, None], kinds).ravel().tolist())

    @classmethod
    def of(cls, texts: Sequence[tuple[Features, np.ndarray]], start: "Habits | None") -> "Habits":
        """Learn where tokens may end from some texts and their gold token ends, in addition to the rules of `start`."""
        places_by_pair, ends_by_pair, spaces_by_pair, joins_by_pair = np.zeros((4, KINDS * KINDS), int)
        divided_runs = [np.zeros((0, 2), int)]
        for features, stops in texts:
            places, spaces = touching(features.units), _spaces(features.units)
            pairs, ends = _pairs_at(features.units, places), np.isin(places, stops)
            np.add.at(places_by_pair, pairs, 1)
            np.add.at(ends_by_pair, pairs, ends)
            divided_runs.append(np.stack([pairs[ends], features.run_keys(places[ends])], 1))
            pairs = _pairs_around(features.units, spaces)
            np.add.at(spaces_by_pair, pairs, 1)
            np.add.at(joins_by_pair, pairs, ~np.isin(spaces, stops))

        often_ends = ends_by_pair >= np.maximum(1, _RARELY_ENDS * places_by_pair)
        closed = {*np.flatnonzero(places_by_pair >= _ENOUGH_PLACES).tolist(), *(start.closed if start else _IN_WORDS)}
        closed -= {0, *np.flatnonzero(often_ends).tolist()}
        runs = np.concatenate(divided_runs)
        exceptions = set(runs[np.isin(runs[:, 0], list(closed)), 1].tolist())
        spaced = set(np.flatnonzero(joins_by_pair >= np.maximum(_ENOUGH_JOINS, _OFTEN_JOINS * spaces_by_pair)).tolist())
        if start:
            exceptions.update(start.exceptions)
            spaced.update(start.spaced)
        return cls(sorted(closed), sorted(exceptions), sorted(spaced - {0}))

    def atoms(self, features: Features) -> Atoms:
        """Return a text's atoms."""
        units = features.units
        places = touching(units)
        places = places[~_beside_terminal(features, places)]
        closed = np.isin(_pairs_at(units, places), self.closed)
        if self.exceptions:
            closed[closed] = ~np.isin(features.run_keys(places[closed]), self.exceptions)
        spaces = _spaces(units)
        inner_spaces = spaces[np.isin(_pairs_around(units, spaces), self.spaced)]
        return Atoms.between(units, np.concatenate([places[~closed], inner_spaces]), places[closed])
