"""The settings: their schema, Hydra's config groups, and the experiment presets."""
