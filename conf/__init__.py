"""Hydra config groups and experiment presets."""
