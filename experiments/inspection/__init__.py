"""Looking at runs: listing them, describing one, and comparing two."""
