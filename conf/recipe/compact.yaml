# Ours: for embedding=word_char and predict=all, with no pretrained model. Tuned on Italian and English dev scores.
name: compact
brings: {embedding: word_char}
word_dim: 100
char_dim: 128
char_window: 5
affix_dim: 64
embedding_std: 0.3
sparse_words: true
lstm_layers: null
residual: true
skip: true
forget_bias: 1.0
arc_loss: tree
distances: true
tagger_dim: 96
tagger_weight: 0.8
tagger_dropout: 0.1
grafts: 0.06
word_dropout: 1.0
embedding_dropout: 0.15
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
decay: 0.4
evaluations: 8
by_size:
  words: [2000, 20000, 100000, 300000]
  epochs: [120, 56, 32, 26]
  batch_size: [250, 400, 800, 1300]
  lr: [8e-3, 8e-3, 7e-3, 5e-3]
  lstm_layers: [2, 2, 2, 3]
  lstm_hidden: [96, 128, 192, 208]
  arc_dim: [96, 96, 160, 192]
  label_dim: [31, 31, 39, 39]
