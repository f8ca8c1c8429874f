# mu starts at the natural share and moves linearly to mu=, or to 0.6 if that is unset.
name: ramp
_target_: treeshift.parser.training.domain_sampling.Ramp
mu: ${mu}
until: 1.0  # the share of the schedule after which it stays there
favour: null
