"""`treeshift adapt`. A `Round` holds one call's state; `stages` trains its runs, and `reporting` writes the folder."""
