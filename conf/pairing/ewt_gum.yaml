# @package _global_
# Striebel et al. 2024, section 3.1: ten genres of 1,000 sentences, in ten folds.
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
pairing:
  name: ewt_gum
  cross_validate: true
  sources:
    ewt: {ud: ewt}
    gum: {ud: gum}
  pattern: ^(?:GUM_)?([a-z]+)[-_]
  keep: [answers, email, newsgroup, reviews, weblog, conversation, fiction, interview, vlog, whow]
  sentences: 1000
  default_folds: sentence
  default_domain: fiction
  bert: google-bert/bert-base-cased
