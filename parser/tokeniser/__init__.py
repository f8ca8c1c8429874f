"""From text to sentences, tokens and words, by linear classifiers. It needs no torch.

Saved tokenisers rest on the features and their hashes. New features go after the old, under a new version.
"""
