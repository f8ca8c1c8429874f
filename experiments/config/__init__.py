"""From overrides to a checked config, and the part of a run's identity that needs no data."""
