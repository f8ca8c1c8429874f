# One head: the large treebank first, then the small one.
name: finetune
sampler:
  _target_: treeshift.parser.training.sampling.FineTuning
  share: null  # of the schedule, for the small treebank; by default its share of the words
