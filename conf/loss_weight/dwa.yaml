# Dynamic weight averaging (Liu, Johns and Davison 2019).
name: dwa
_target_: treeshift.parser.training.weighting.DynamicAverage
temperature: 2.0
