# That of `init`; otherwise trees.
defaults:
  - trees
