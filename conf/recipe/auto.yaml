# That of `init`, or what the embedding or `predict` brings; otherwise fast.
defaults:
  - fast
