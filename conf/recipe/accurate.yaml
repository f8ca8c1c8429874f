# Ours: for embedding=word_char_bert and predict=all. Tuned on Italian dev scores.
name: accurate
brings: {embedding: word_char_bert}
word_dim: 64
char_dim: 64
char_window: 5
affix_dim: 48
frozen_dim: 320
standardise: true
frozen_dropout: 0.2
embedding_std: 0.3
sparse_words: true
lstm_layers: 2
residual: true
skip: true
forget_bias: 1.0
arc_loss: tree
distances: true
tagger_dim: 96
tagger_weight: 0.5
tagger_dropout: 0.1
word_dropout: 1.0
embedding_dropout: 0.05
input_dropout: 0.25
dropout: 0.25
mlp_dropout: 0.2
batching: words
batch_weight: 0.7
beta2: 0.95
weight_decay: 0.17
averaging: 0.12
schedule: trapezoid
warmup: 0.03
decay: 0.6
evaluations: 6
by_size:
  words: [2000, 20000, 100000, 400000]
  epochs: [50, 30, 16, 10]
  batch_size: [250, 400, 700, 1100]
  lr: [3e-3, 3e-3, 3e-3, 2.5e-3]
  lstm_hidden: [96, 144, 192, 208]
  arc_dim: [96, 128, 160, 192]
  label_dim: [31, 31, 39, 47]
