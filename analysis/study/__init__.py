"""The tables of docs/reproduction.md, computed from the study's results."""
