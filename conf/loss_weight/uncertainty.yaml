# Learned task uncertainty (Kendall et al. 2018).
name: uncertainty
_target_: treeshift.parser.training.weighting.Uncertainty
