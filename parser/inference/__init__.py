"""Using trained networks: ensembles, confidence, choosing what to annotate, and parsing on several cores."""
