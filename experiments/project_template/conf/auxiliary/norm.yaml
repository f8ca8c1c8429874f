norm:  # the loss's name, in columns and in the history
  _target_: my_methods.NormPenalty
  weight: 0.1
  target_only: false
