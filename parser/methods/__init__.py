"""Methods from the literature, written against the same interfaces as a user's plug-ins."""
