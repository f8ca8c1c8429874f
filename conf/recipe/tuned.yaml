# @package _global_
# Ours: the inputs and the BiLSTM of `accurate`, with the transformer's top layers fine-tuned.
defaults:
  - transformer
  - _self_
recipe:
  name: tuned
  brings: {embedding: word_char_bert}
  lr: 2.5e-3
  encoder_lr_factor: 0.08
  evaluations: 3
  by_size:
    words: [2000, 20000, 60000, 400000]
    epochs: [60, 10, 7, 4]
    batch_size: [200, 400, 450, 800]
