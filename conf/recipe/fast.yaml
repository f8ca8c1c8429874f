# Ours: a compact network on a short schedule. Tuned on dev scores only.
name: fast
word_dim: 64
tag_dim: 64
lstm_layers: 2
lstm_hidden: 128
arc_dim: 96
label_dim: 31
dropout: 0.2
mlp_dropout: 0.2
batch_size: 250
lr: 6e-3
epochs: 10
evaluations: 20
warmup: 0.03
decay: 0.4
