subjects:  # the metric's column, and its name for --measure
  _target_: my_methods.relation_las
  relation: nsubj
