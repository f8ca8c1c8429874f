# @package _global_
defaults:
  - paper@sampling_weight
hydra:
  sweeper:
    params:
      mu: range(0,1.01,0.05)
