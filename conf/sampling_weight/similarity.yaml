# Source sentences are drawn by their similarity to the target domain (Moore and Lewis 2010).
name: similarity
_target_: treeshift.parser.methods.similarity.SimilarSource
temperature: 1.0  # lower favours the most similar sentences more
