"""The neural network: batches, one encoder, and a predictor for each kind of output."""
