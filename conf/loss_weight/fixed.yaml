# (w, 1 - w), with w on the large treebank; unweighted while w is unset.
# For more treebanks: loss_weight.weights='{isdt:0.6,partut:0.2,twittiro:0.2}'
name: fixed
weights: null
