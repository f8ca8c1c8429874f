# As the code of Striebel et al. 2024 ran it.
name: rounds
_target_: treeshift.parser.training.domain_sampling.DomainRounds
mu: ${mu}
batches: 25
favour: null
