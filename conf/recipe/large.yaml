# @package _global_
# Ours: `tuned` with XLM-R large, of which layers 9 to 20 are fine-tuned. Four such layers gain nothing over the base model.
defaults:
  - tuned
  - _self_
embedding:
  model: FacebookAI/xlm-roberta-large
  depth: 0.84
recipe:
  name: large
  tuned_layers: 12
  encoder_lr_factor: 0.024
