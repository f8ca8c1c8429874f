# @package _global_
hydra:
  sweeper:
    params:
      seed: 10,20,30  # Dakota et al. 2021, section 3.4
