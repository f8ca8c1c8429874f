"""Where sentences come from: treebanks, downloads, folds and pairings."""
