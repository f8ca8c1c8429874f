# Striebel et al. 2024, Table 1, as their code ran it.
name: striebel2024
brings: {embedding: bert}
subtypes: false
head: machamp
init: uniform
arc_dim: 768
label_dim: 256
dropout: 0.3
mlp_dropout: 0.0
lstm_hidden: 400  # only for the other embeddings
batching: sentences
batch_size: 32
lr: 1e-4
encoder_lr_factor: 0.38
beta1: 0.9
beta2: 0.99
eps: 1e-8
weight_decay: 0.01
bias_correction: false
clip: 1.0
schedule: slanted
warmup: 0.2  # the "cut fraction"
frozen_updates: 25
updates: 4800  # Table 1's 153,600 counts sentences
evaluate_every: 25
patience: 8  # evaluations: 200 updates
epochs: 5  # not a limit: the length that fine-tuning and a ramp of mu plan for
