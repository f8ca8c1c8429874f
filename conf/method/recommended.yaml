# A domain embedding with mu = 0.3: the untuned configuration that was best on dev (docs/reproduction.md).
name: recommended
domain_dim: 12
sampler:
  _target_: treeshift.parser.training.domain_sampling.Upsampled
  mu: 0.3
