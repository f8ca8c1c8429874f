"""Runs that depend on the results of other runs."""
