# @package _global_
# Does the gain from mu survive when the test documents are kept out of training?
defaults:
  - override /pairing: ewt_gum
folds: document
hydra:
  sweeper:
    params:
      domain: email,fiction,conversation
      fold: 0,3,6
      mu: 0.1,0.35
      leak: false,true
