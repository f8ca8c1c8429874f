# @package _global_
# Ours: fine-tunes a transformer's top layers. For embedding=bert, or for a run with init from an `accurate` model.
embedding:
  depth: 0.75
recipe:
  name: transformer
  brings: {embedding: bert}
  tuned_layers: 4
  word_dim: 64
  char_dim: 64
  char_window: 5
  affix_dim: 48
  frozen_dim: 320
  standardise: true
  frozen_dropout: 0.1
  embedding_std: 0.3
  sparse_words: true
  lstm_layers: 2
  lstm_hidden: 128
  residual: true
  skip: true
  forget_bias: 1.0
  arc_loss: tree
  arc_dim: 192
  label_dim: 47
  distances: true
  tagger_dim: 128
  tagger_weight: 0.5
  tagger_dropout: 0.1
  word_dropout: 1.0
  input_dropout: 0.25
  dropout: 0.2
  mlp_dropout: 0.2
  batching: words
  batch_weight: 0.7
  lr: 1.5e-3
  warm_lr_factor: 0.3
  encoder_lr_factor: 0.1
  beta2: 0.98
  weight_decay: 0.05
  averaging: 0.15
  schedule: trapezoid
  warmup: 0.08
  decay: 0.7
  evaluations: 6
  by_size:
    words: [2000, 20000, 400000]
    epochs: [25, 10, 5]
    batch_size: [150, 250, 600]
