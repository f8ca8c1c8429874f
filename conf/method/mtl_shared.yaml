# A head per treebank, over shared MLPs (Dakota et al. 2021, Figure 1, left).
name: mtl_shared
head_per_treebank: true
