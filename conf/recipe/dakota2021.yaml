# Dakota et al. 2021, Table 2, and the defaults of their code.
name: dakota2021
word_dim: 300
tag_dim: 100
frozen_dim: 100
lstm_layers: 3
lstm_hidden: 400
arc_dim: 500
label_dim: 100
embedding_dropout: 0.33
input_dropout: 0.33
dropout: 0.33
recurrent_dropout: 0.33
mlp_dropout: 0.33
batching: buckets
buckets: 32
batch_size: 20000  # tokens
lr: 2e-3
beta1: 0.9
beta2: 0.9
eps: 1e-12
clip: 5.0
schedule: exponential
decay: 0.75
decay_every: 5000
patience: 50  # evaluations, one to an epoch
epochs: 100  # not a limit: the length that fine-tuning and a ramp of mu plan for
