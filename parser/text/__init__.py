"""Characters, word forms, and the tags and relations of Universal Dependencies."""
