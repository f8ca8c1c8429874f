# @package _global_
# Do w and mu still help with three times the training? The data is that of `languages`, whose runs have about 20 epochs.
# Each pairing has no weight, and the w and the mu that were best on dev in `languages`.
# The last grid is the recommended configuration, and the same without mu.
defaults:
  - override /recipe: fast
  - override /embedding: word_pos
embedding:
  tags: upos
recipe:
  epochs: 60
size: 4000
small_size: 300
subset: random
hydra:
  sweeper:
    grids:
      - {pairing: kgsd_ksl, method: pooled, mu: 'null,0.7'}
      - {pairing: imst_atis, method: pooled, mu: 'null,0.8'}
      - {pairing: 'sequoia_rhapsodie,idt_twittirish', method: pooled, mu: 'null,0.5'}
      - {pairing: 'porttinari_dantestocks,ssj_sst', method: pooled, mu: 'null,0.3'}
      - {pairing: kgsd_ksl, method: mtl_shared, w: 'null,0.9'}
      - {pairing: imst_atis, method: mtl_shared, w: 'null,0.3'}
      - {pairing: sequoia_rhapsodie, method: mtl_shared, w: 'null,0.6'}
      - {pairing: 'idt_twittirish,ssj_sst', method: mtl_shared, w: 'null,0.7'}
      - {pairing: porttinari_dantestocks, method: mtl_shared, w: 'null,0.8'}
      - {pairing: 'sequoia_rhapsodie,imst_atis,idt_twittirish,kgsd_ksl,porttinari_dantestocks,ssj_sst', method: domain_embedding, mu: 'null,0.3'}
