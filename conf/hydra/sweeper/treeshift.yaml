_target_: hydra_plugins.treeshift.Sweeper
params: {}  # axes to cross, as in Hydra's own sweeper
grids: []  # further sets of axes, each crossed with `params`; the sweep is their union
max_array: 1000  # the most jobs that are in a cluster's queue at once
max_points: 200000  # a larger grid is refused, as a likely slip
