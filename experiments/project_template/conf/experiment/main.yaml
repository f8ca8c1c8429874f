# @package _global_
defaults:
  - override /pairing: sample  # `mine` is your own data, in conf/pairing/mine.yaml
  - override /recipe: fast
  - override /auxiliary: norm
  - override /metrics: subjects
max_updates: 60  # remove this for real data: the recipe then chooses the length
hydra:
  sweeper:
    params:  # every combination is a run
      auxiliary.norm.weight: 0,0.1,1
      seed: 10,20
