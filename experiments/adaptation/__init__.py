"""`treeshift adapt`: `stages` trains a round's runs, and `reporting` scores the model and writes the folder."""
