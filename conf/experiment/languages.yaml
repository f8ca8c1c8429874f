# @package _global_
# Do w and mu help beyond the papers' data? Six languages, each with 300 trees of a new domain.
defaults:
  - override /recipe: fast
  - override /embedding: word_pos
  - override /seeds: paper
embedding:
  tags: upos
size: 4000
small_size: 300
subset: random
hydra:
  sweeper:
    params:
      pairing: sequoia_rhapsodie,imst_atis,idt_twittirish,kgsd_ksl,porttinari_dantestocks,ssj_sst
    grids:
      - {method: 'stl_small,stl_large,pooled,mtl_shared,finetune'}
      - {method: mtl_shared, w: 'range(0.1,0.91,0.1)'}
      - {method: pooled, mu: 'range(0.1,0.91,0.1)'}
