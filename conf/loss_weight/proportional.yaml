# Each treebank's share of the training words.
name: proportional
_target_: treeshift.parser.training.weighting.Proportional
