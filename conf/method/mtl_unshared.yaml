# A head and MLPs per treebank (Dakota et al. 2021, Figure 1, right).
name: mtl_unshared
head_per_treebank: true
shared_mlp: false
