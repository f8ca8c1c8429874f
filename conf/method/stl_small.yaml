# The small treebank alone.
name: stl_small
trains_on: small
