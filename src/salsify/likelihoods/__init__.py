"""Likelihoods beyond the GLM: ordered classes, counts with extra zeros, and Firth's correction."""
