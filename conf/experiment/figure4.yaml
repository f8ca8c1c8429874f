# @package _global_
# Dakota et al. 2021, Figure 4: learning curves. Add recipe=fast for a laptop.
defaults:
  - override /recipe: dakota2021
  - override /seeds: paper
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      pairing: isdt_postwita
      embedding: word,word_pos,word_pos_bert
      method: stl_large,stl_small,mtl_unshared,mtl_shared
      size: 1000,2000,4000,8000,full
