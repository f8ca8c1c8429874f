# Each entry is a file in figures/. Any setting or measure of `treeshift runs` can be used.
names:
  auxiliary.norm.weight: Weight of the norm penalty
  subjects: Subject LAS
plots:
  las:
    x: auxiliary.norm.weight
    only: role=small
    caption: Dev LAS on the target domain.
  training:
    x: updates
    hue: auxiliary.norm.weight
    only: role=small
tables:
  results:
    rows: auxiliary.norm.weight
    only: role=small
    baseline: auxiliary.norm.weight=0
  subjects:
    rows: auxiliary.norm.weight
    measure: subjects
    only: role=small
