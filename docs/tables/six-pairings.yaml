# treeshift figures docs/results/six-pairings --spec docs/tables/six-pairings.yaml
names:
  rhapsodie: French speech
  atis: Turkish flight queries
  twittirish: Irish tweets
  ksl: Korean learners' essays
  dantestocks: Portuguese tweets
  sst: Slovenian speech
order: [rhapsodie, atis, twittirish, ksl, dantestocks, sst]
tables:
  fast:
    only:
      - role=small recipe=fast mu=null variant=null
      - role=small recipe=fast method=pooled auxiliary=null
      - role=small recipe=fast method=domain_embedding mu=0.3
    rows: [method, w, mu]
    best_of: [w, mu]
    mean: true
  candidates:
    only:
      - treebank=rhapsodie,atis,ksl recipe=fast seed=10 method!=stl_small,stl_large w=null,0.7 mu=null,0.5
      - treebank=rhapsodie,atis,ksl recipe=fast seed=10 method=domain_embedding
    rows: [method, variant, w, mu]
    split: dev
    mean: true
  accurate:
    only: role=small recipe=accurate
    rows: [method, w, mu]
    best_of: [w, mu]
    mean: true
