# The large treebank alone. It is also scored on the small one: the source-only baseline.
name: stl_large
trains_on: large
