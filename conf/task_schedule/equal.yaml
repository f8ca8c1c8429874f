# As many updates for each treebank, as in Dakota et al. 2021.
name: equal
_target_: treeshift.parser.training.sampling.Shuffled
