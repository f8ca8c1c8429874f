# Ours: a compact network on a short decaying schedule. Tuned on dev scores only.
name: fast
word_dim: 100
tag_dim: 64
char_dim: 64
frozen_dim: 100
embedding_std: 0.3
sparse_words: true
encoder_lr_factor: 0.01
lstm_layers: 2
forget_bias: 1.0
arc_loss: tree
grafts: 0.035
word_dropout: 0.5
embedding_dropout: 0.1
input_dropout: 0.2
batching: words
beta2: 0.95
weight_decay: 0.17
averaging: 0.12
schedule: trapezoid
warmup: 0.03
decay: 0.4
evaluations: 16
# Interpolated by the number of training words. Set any of these directly to fix it: recipe.epochs=40.
by_size:
  words: [2000, 20000, 100000, 300000]
  epochs: [60, 16, 21, 18]
  batch_size: [250, 250, 1000, 1500]
  lr: [8e-3, 8e-3, 8e-3, 5.5e-3]
  lstm_hidden: [96, 96, 208, 256]
  arc_dim: [96, 96, 160, 192]
  label_dim: [31, 31, 39, 39]
  dropout: [0.15, 0.15, 0.25, 0.25]
  mlp_dropout: [0.15, 0.15, 0.2, 0.2]
