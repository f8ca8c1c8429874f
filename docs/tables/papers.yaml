# treeshift figures docs/results/papers --spec docs/tables/papers.yaml
tables:
  methods:
    only:
      - treebank=twittiro recipe=fast embedding=word_pos large=isdt size=2000
      - treebank=twittiro recipe=fast embedding=word_pos method=stl_small
    rows: [method, variant, w, mu]
    best_of: [w, mu]
    baseline: method=mtl_shared
