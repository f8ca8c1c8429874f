# Updates in proportion to words^(1 / temperature).
name: temperature
_target_: treeshift.parser.training.sampling.Shuffled
temperature: 2.0
