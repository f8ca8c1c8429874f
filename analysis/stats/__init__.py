"""Intervals, choices and searches."""
