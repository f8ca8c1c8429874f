"""The subcommands of `treeshift`."""
