"""Typed results, from run directories and exports to the tidy table."""
