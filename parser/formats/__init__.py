"""One module for each file format. `treeshift.parser.reading` chooses among them."""
