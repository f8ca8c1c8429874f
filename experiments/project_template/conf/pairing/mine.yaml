# Your own treebanks. Paths start from the project's folder. `treeshift data check FILE` finds faults in a file.
name: mine
large:  # the source domain. A UD treebank can be named in place of its files: `ud: UD_Italian-ISDT`
  name: source
  train: data/source-train.conllu
  dev: data/source-dev.conllu
  test: data/source-test.conllu
small:  # the target domain. One file is split into train, dev and test; `folds: 5` would cross-validate it
  name: target
  file: data/target.conllu
