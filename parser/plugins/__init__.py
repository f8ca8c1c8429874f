"""Users' own code: reading its source, and deciding whether a stranger's file may import it."""
