# From raw text to every column. It reads no gold column.
name: all
outputs: [trees, upos, xpos, feats, lemmas]
