"""The arguments and the help of each command of `treeshift`. They import little, so that `--help` is quick."""
