# Ours: `compact` with a small network of one size, for parsing millions of posts. It is best as a teacher's student.
defaults:
  - compact
  - _self_
name: swift
word_dim: 64
char_dim: 64
affix_dim: 32
lstm_layers: 2
lstm_hidden: 80
arc_dim: 64
label_dim: 23
tagger_dim: 48
