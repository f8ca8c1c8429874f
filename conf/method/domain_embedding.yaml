# One head, with a learned vector per domain (Stymne et al. 2018).
name: domain_embedding
domain_dim: 12
