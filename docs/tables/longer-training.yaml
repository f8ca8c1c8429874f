# treeshift figures docs/results/longer-training --spec docs/tables/longer-training.yaml
names:
  rhapsodie: French speech
  atis: Turkish flight queries
  twittirish: Irish tweets
  ksl: Korean learners' essays
  dantestocks: Portuguese tweets
  sst: Slovenian speech
order: [rhapsodie, atis, twittirish, ksl, dantestocks, sst]
tables:
  pairings:
    only: role=small recipe.epochs=60
    rows: [method, w, mu]
    best_of: [w, mu]
    mean: true
