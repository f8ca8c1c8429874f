"""A module for each command of `treeshift`. Each imports slow modules only when it runs, so `--help` is quick."""
