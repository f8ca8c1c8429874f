# Figures 2 to 8 of Dakota et al. 2021, in the paper's own panels.
plots:
  dakota2021-figure2: &curves
    caption: Figure 2 of Dakota et al. 2021. German GSD and tweeDe, as GSD's training set grows
    x: size
    scale: categorical
    hue: method
    style: treebank
    only:
      - method=stl_small,mtl_unshared,mtl_shared w=null mu=null variant=null
      - method=stl_large role=large variant=null
    panels:
      word: large=gsd,null small=tweede,null embedding=word
      word_pos: large=gsd,null small=tweede,null embedding=word_pos
      word_pos_bert: large=gsd,null small=tweede,null embedding=word_pos_bert
    command: treeshift-train +experiment=figure2 embedding={embedding} recipe=fast pairing.small.file=tweeDe.conllu
  dakota2021-figure3:
    <<: *curves
    caption: Figure 3 of Dakota et al. 2021. Italian ISDT and TWITTIRÒ, as ISDT's training set grows
    panels:
      word: large=isdt,null small=twittiro,null embedding=word
      word_pos: large=isdt,null small=twittiro,null embedding=word_pos
      word_pos_bert: large=isdt,null small=twittiro,null embedding=word_pos_bert
    command: treeshift-train +experiment=figure3 embedding={embedding} recipe=fast
  dakota2021-figure4:
    <<: *curves
    caption: Figure 4 of Dakota et al. 2021. Italian ISDT and PoSTWITA, as ISDT's training set grows
    panels:
      word: large=isdt,null small=postwita,null embedding=word
      word_pos: large=isdt,null small=postwita,null embedding=word_pos
      word_pos_bert: large=isdt,null small=postwita,null embedding=word_pos_bert
    command: treeshift-train +experiment=figure4 embedding={embedding} recipe=fast
  dakota2021-figure5: &weights
    caption: Figure 5 of Dakota et al. 2021. The loss weight w of GSD, trained with tweeDe
    x: w
    hue: treebank
    only: method=mtl_shared embedding=word_pos mu=null variant=null
    panels_per_row: 2
    panels:
      gsd 1k: large=gsd small=tweede size=1000
      gsd 2k: large=gsd small=tweede size=2000
      gsd 4k: large=gsd small=tweede size=4000
      gsd full: large=gsd small=tweede size=full
    command: treeshift-train +experiment=figure5 size={size} recipe=fast pairing.small.file=tweeDe.conllu
  dakota2021-figure6:
    <<: *weights
    caption: Figure 6 of Dakota et al. 2021. The loss weight w of ISDT, trained with TWITTIRÒ
    panels:
      isdt 1k: large=isdt small=twittiro size=1000
      isdt 2k: large=isdt small=twittiro size=2000
      isdt 4k: large=isdt small=twittiro size=4000
      isdt full: large=isdt small=twittiro size=full
    command: treeshift-train +experiment=figure6 size={size} recipe=fast
  dakota2021-figure7:
    <<: *weights
    caption: Figure 7 of Dakota et al. 2021. The loss weight w of ISDT, trained with PoSTWITA
    panels:
      isdt 1k: large=isdt small=postwita size=1000
      isdt 2k: large=isdt small=postwita size=2000
      isdt 4k: large=isdt small=postwita size=4000
      isdt full: large=isdt small=postwita size=full
    command: treeshift-train +experiment=figure7 size={size} recipe=fast
  dakota2021-figure8:
    <<: *curves
    caption: Figure 8 of Dakota et al. 2021. Two treebanks of one domain, as the larger one's training set grows
    style: role
    panels:
      postwita + twittiro: large=postwita,null small=twittiro,null embedding=word_pos
      isdt + partut: large=isdt,null small=partut,null embedding=word_pos
    command: treeshift-train +experiment=figure8 pairing={large}_{small} recipe=fast
