"""Experiment trackers, which get a copy of each run's settings, history and scores."""
