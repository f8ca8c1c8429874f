"""Each module turns cells into one family of figures and tables."""
