# Heads and relations, for tokenised input.
name: trees
outputs: [trees]
