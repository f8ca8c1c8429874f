# @package _global_
# Every method on one pairing. The values of w and mu are those that `treeshift tune` tries.
defaults:
  - override /seeds: paper
hydra:
  sweeper:
    grids:
      - {method: 'stl_small,stl_large,mtl_shared,pooled,finetune,domain_embedding'}
      - {method: mtl_shared, w: '0.3,0.5,0.7,0.85,0.95'}
      - {method: pooled, mu: '0.1,0.25,0.4,0.6,0.85'}
      - {method: mtl_shared, loss_weight: 'uncertainty,dwa,lbtw,proportional'}
      - {method: mtl_shared, task_schedule: 'proportional,temperature'}
      - {method: pooled, sampling_weight: ramp}
