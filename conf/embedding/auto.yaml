# That of `init`, or what the recipe or `predict` brings; otherwise word_pos.
defaults:
  - word_pos
