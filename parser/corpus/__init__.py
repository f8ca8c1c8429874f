"""Parsing many files, or huge ones: in parallel, in shards, and so that a stopped job goes on where it was."""
