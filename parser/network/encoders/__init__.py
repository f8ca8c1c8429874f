"""From a batch to a vector for each word."""
