pairing:
  name: custom
  large:
    name: prose
    ud: null
    release: null
    dir: /tmp/sample/data/prose
    train: null
    dev: null
    test: null
    file: null
    folds: null
  small:
    name: dev
    ud: null
    release: null
    dir: null
    train: null
    dev: null
    test: null
    file: /tmp/sample/data/chat/dev.conllu
    folds: 3
  extra: {}
  small_train_cap: null
  small_eval_cap: null
  cross_validate: false
  sources: {}
  files: {}
  corpus: []
  comment: sent_id
  pattern: (.+)
  keep: []
  discover: null
  sentences: null
  n_folds: 10
  split_seed: 0
  default_folds: null
  default_domain: null
  bert: google-bert/bert-base-multilingual-cased
method:
  name: stl_small
  trains_on: small
  head_per_treebank: false
  shared_mlp: true
  domain_dim: 0
  sampler: null
embedding:
  name: word_char
  tags: null
  characters: true
  transformer: null
  model: null
  layers: 4
  pieces: 20
  rounded: false
  depth: 1.0
  pooling: mean
  brings: null
predict:
  name: all
  outputs:
  - trees
  - upos
  - xpos
  - feats
  - lemmas
  tokeniser: true
  brings:
    embedding: word_char
    recipe: compact
recipe:
  name: compact
  brings:
    embedding: word_char
  subtypes: true
  word_dim: 8
  tag_dim: 100
  char_dim: 8
  char_window: 5
  affix_dim: 1
  frozen_dim: 100
  standardise: false
  frozen_dropout: 0.0
  tuned_layers: null
  embedding_std: 0.3
  sparse_words: true
  lstm_layers: 1
  lstm_hidden: 16
  residual: true
  skip: true
  forget_bias: 1.0
  init: orthogonal
  head: dozat
  arc_loss: tree
  arc_dim: 16
  label_dim: 4
  distances: true
  tagger_dim: 8
  tagger_weight: 0.8
  tagger_dropout: 0.1
  embedding_dropout: 0.15
  input_dropout: 0.25
  dropout: 0.25
  recurrent_dropout: 0.0
  mlp_dropout: 0.2
  grafts: 0.06
  word_dropout: 1.0
  batching: words
  batch_size: 300
  batch_weight: 0.7
  buckets: 32
  lr: 0.006
  warm_lr_factor: 0.5
  word_lr_factor: 1.0
  encoder_lr_factor: 0.01
  cpu_bf16: false
  beta1: 0.9
  beta2: 0.95
  eps: 1.0e-08
  weight_decay: 0.17
  bias_correction: true
  clip: 5.0
  averaging: 0.12
  schedule: trapezoid
  warmup: 0.03
  decay: 0.4
  decay_every: 5000
  frozen_updates: 0
  epochs: null
  updates: 33
  evaluate_every: null
  evaluations: 1
  patience: null
  select_by: null
  by_size:
    words:
    - 2000
    - 20000
    - 100000
    - 300000
    epochs:
    - 120
    - 56
    - 32
    - 26
    batch_size:
    - 250
    - 400
    - 800
    - 1300
    lr:
    - 0.008
    - 0.008
    - 0.007
    - 0.005
    lstm_layers:
    - 2
    - 2
    - 2
    - 3
    lstm_hidden:
    - 96
    - 128
    - 192
    - 208
    arc_dim:
    - 96
    - 96
    - 160
    - 192
    label_dim:
    - 31
    - 31
    - 39
    - 39
loss_weight:
  name: fixed
  weights: null
sampling_weight:
  name: paper
  _target_: treeshift.parser.training.domain_sampling.DomainWeighted
  mu: null
  favour: null
task_schedule:
  name: equal
  _target_: treeshift.parser.training.sampling.Shuffled
w: null
mu: null
seed: 10
size: full
small_size: 25
subset: first
domain: null
fold: 1
folds: null
folds_dir: null
leak: false
skip_bad: false
extra_roots: refuse
partial: false
drop_copies: true
hold_out: null
init: /tmp/sample/adapted/runs/prose-stl_large-word_char-compact-all-seed10-8e435d1453
teacher: null
unlabelled: null
unlabelled_format: null
unlabelled_size: null
max_updates: 20
precision: fp32
data_dir: null
out_dir: /tmp/sample/adapted/runs
done_in: null
device: cpu
threads: 1
save_model: null
tensorboard: false
workers: 1
per_gpu: 1
fail_fast: false
