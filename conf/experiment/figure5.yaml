# @package _global_
# Dakota et al. 2021, Figure 5: loss weights. Add recipe=fast for a laptop.
defaults:
  - override /recipe: dakota2021
  - override /seeds: paper
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      pairing: gsd_tweede
      method: mtl_shared
      size: 1000,2000,4000,full
      w: range(0.05,0.96,0.05)
