# @package _global_
# What `make demo` runs: both kinds of figure in a few minutes, on a shortened schedule.
recipe:
  epochs: 8
hydra:
  sweeper:
    params:
      size: 300,1000
    grids:
      - {method: 'stl_large,stl_small,mtl_shared,mtl_unshared'}
      - {method: mtl_shared, w: '0.1,0.5,0.9'}
