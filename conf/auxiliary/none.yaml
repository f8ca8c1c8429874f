# No auxiliary loss. An option maps each loss's name to its `_target_`, its arguments and its `weight`.
{}
