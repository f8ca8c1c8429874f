# @package _global_
# From raw text to every column. It reads no gold column.
defaults:
  - override /embedding: word_char
  - override /recipe: compact
predict:
  name: all
  outputs: [trees, upos, xpos, feats, lemmas]
  tokeniser: true
