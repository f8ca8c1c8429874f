# @package _global_
loss_weight: {name: fixed, weights: null}
hydra:
  sweeper:
    params:
      w: range(0,1.01,0.05)
