# Domain-adversarial training (Ganin et al. 2016).
adversarial:
  _target_: treeshift.parser.methods.adversarial.DomainAdversarial
  weight: 0.1
  hidden: 100  # the width of the domain classifier
  gamma: 10  # how soon the reversed gradient reaches its full strength
