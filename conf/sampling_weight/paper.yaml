# Striebel et al. 2024, section 2.2; plain shuffling while mu is unset.
name: paper
_target_: treeshift.parser.training.domain_sampling.DomainWeighted
mu: ${mu}
favour: null  # a domain that gets mu in place of the target, which is then left out of training
