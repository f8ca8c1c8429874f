# One head on all the data.
name: pooled
