"""Each module turns conditions into one family of figures and tables."""
