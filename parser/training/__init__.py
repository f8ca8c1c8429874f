"""The one trainer and its swappable parts."""
