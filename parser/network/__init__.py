"""The neural network: collated batches, one encoder, and a predictor for each kind of output."""
