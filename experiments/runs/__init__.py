"""One run: what it is, its steps, and its directory."""
