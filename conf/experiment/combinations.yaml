# @package _global_
# Does one untuned configuration beat w and mu? The data is that of `languages`, whose runs are the baselines.
# These three pairings choose a configuration on dev. Run only that one on the other three.
defaults:
  - override /recipe: fast
  - override /embedding: word_pos
embedding:
  tags: upos
size: 4000
small_size: 300
subset: random
hydra:
  sweeper:
    params:
      pairing: sequoia_rhapsodie,imst_atis,kgsd_ksl
    grids:
      - {method: domain_embedding, mu: 'null,0.5'}
      - {method: mtl_shared, mu: 0.5, w: 'null,0.7'}
      - {method: domain_embedding, sampling_weight: 'cooldown,similarity'}
      - {method: domain_embedding, mu: 0.3}
      - {method: domain_embedding, sampling_weight: ramp}
      - {method: pooled, mu: 0.5, auxiliary: adversarial}
