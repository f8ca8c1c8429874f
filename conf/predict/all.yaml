# From raw text to every column. It reads no gold column.
name: all
brings: {embedding: word_char, recipe: compact}
outputs: [trees, upos, xpos, feats, lemmas]
tokeniser: true
