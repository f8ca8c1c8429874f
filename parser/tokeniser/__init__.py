"""From text to sentences, tokens and words, by three linear classifiers. It needs no torch.

Saved tokenisers rest on the units, the features and their hashes, so none of those may change.
"""
