# @package _global_
# Dakota et al. 2021, Figure 8: pairs from one domain. Add recipe=fast for a laptop.
defaults:
  - override /recipe: dakota2021
  - override /seeds: paper
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      method: stl_large,stl_small,mtl_unshared,mtl_shared
    grids:
      - {pairing: postwita_twittiro, size: '1000,2000,4000,full'}
      - {pairing: isdt_partut, size: '1000,2000,4000,8000,full'}
