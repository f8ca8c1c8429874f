# @package _global_
# Striebel et al. 2024, Figures 1-3 and Tables 2-3: 2,100 runs. The baseline is mu = 0.1.
# Add folds_dir=FOLDER for the authors' own folds.
defaults:
  - override /pairing: ewt_gum
  - override /embedding: bert
  - override /recipe: striebel2024
  - override /sampling_weight: rounds
drop_copies: false  # the paper's protocol: its sentences are used as given, repeats and all
hydra:
  sweeper:
    params:
      domain: answers,email,newsgroup,reviews,weblog,conversation,fiction,interview,vlog,whow
      fold: range(10)
      mu: range(0,1.01,0.05)
