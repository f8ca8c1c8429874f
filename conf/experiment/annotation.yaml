# @package _global_
# How much must I annotate? The learning curve over the small treebank, on any pairing.
defaults:
  - override /seeds: paper
subset: random
hydra:
  sweeper:
    params:
      method: stl_large,stl_small,mtl_shared
      small_size: 50,100,200,500,1000
