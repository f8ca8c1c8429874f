# mu starts at mu=, or at 0.8 if that is unset, and then falls to the natural share (Li et al. 2025).
name: cooldown
_target_: treeshift.parser.methods.cooldown.Cooldown
mu: ${mu}
until: 0.5  # the share of the schedule after which it falls
favour: null
