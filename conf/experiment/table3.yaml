# @package _global_
# Dakota et al. 2021, Table 3: pairs from one domain, at the paper's weights. Add recipe=fast for a laptop.
defaults:
  - override /recipe: dakota2021
  - override /seeds: paper
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      size: full
    grids:
      - {pairing: 'postwita_twittiro,isdt_partut', method: 'stl_large,stl_small,mtl_shared'}
      - {pairing: postwita_twittiro, method: mtl_shared, w: 0.65}
      - {pairing: isdt_partut, method: mtl_shared, w: 0.9}
