# Updates in proportion to each treebank's words.
name: proportional
_target_: treeshift.parser.training.sampling.Shuffled
temperature: 1.0
