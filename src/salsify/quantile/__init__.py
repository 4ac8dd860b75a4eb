"""Quantile regression: its problem, its exact solver, its covariance and its loss."""
