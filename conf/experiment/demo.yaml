# @package _global_
# What `make demo` runs: both kinds of figure in a few minutes, with a narrow network on a short schedule.
recipe:
  epochs: 6
  lstm_hidden: 96
  arc_dim: 96
hydra:
  sweeper:
    params:
      size: 300,1000
    grids:
      - {method: 'stl_large,stl_small,mtl_shared,mtl_unshared'}
      - {method: mtl_shared, w: '0.1,0.5,0.9'}
