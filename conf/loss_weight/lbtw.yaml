# Loss-balanced task weighting (Liu, Liang and Gitter 2019).
name: lbtw
_target_: treeshift.parser.training.weighting.LossBalanced
alpha: 0.5
