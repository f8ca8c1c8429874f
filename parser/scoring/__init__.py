"""Scores as the CoNLL 2018 scorer defines them. Those of trees on gold words can be imported from here."""

from treeshift.parser.scoring.attachment import Counts, RelationCount, Tally, count, right_words, universal

__all__ = ["Counts", "RelationCount", "Tally", "count", "right_words", "universal"]
