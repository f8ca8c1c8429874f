# @package _global_
# Dakota et al. 2021, Table 4: the best results, with w chosen on dev. Add recipe=fast for a laptop.
defaults:
  - override /recipe: dakota2021
  - override /seeds: paper
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      pairing: gsd_tweede,isdt_twittiro,isdt_postwita
      size: full
    grids:
      - {method: 'stl_large,stl_small,mtl_shared'}
      - {method: mtl_shared, w: 'range(0.05,0.96,0.05)'}
