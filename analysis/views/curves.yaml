# The built-in curves. Each is drawn once for every group of runs that share the columns under `per`.
sizes:
  per: [large, small, extra, folds, subset, setup, small_size]
  x: size
  panel: embedding
  hue: [method, variant, w, mu]
  style: treebank
  best_of: [w, mu]
annotation:
  per: [large, small, extra, folds, subset, setup, size]
  x: small_size
  panel: embedding
  hue: [method, variant, w, mu]
  style: treebank
  best_of: [w, mu]
pairs:
  per: [folds, subset, setup, embedding]
  x: size
  panel: [large, small]
  hue: [method, variant, w, mu]
  style: role
  best_of: [w, mu]
weights:
  per: [large, small, extra, folds, subset, setup, embedding, small_size]
  x: w
  panel: size
  panels_per_row: 2
  hue: treebank
  only:
    - w!=null
    - method=stl_small,mtl_shared,mtl_unshared variant=null mu=null
    - method=stl_large role=large
