"""The neural network: input features, encoders and biaffine heads."""
