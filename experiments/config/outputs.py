"""The predictors by name, for checks that must not wait for torch to load."""

NAMES = ("trees", "upos", "xpos", "feats", "lemmas")
