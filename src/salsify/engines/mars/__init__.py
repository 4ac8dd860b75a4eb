"""Multivariate adaptive regression splines, with earth's defaults. scikit-learn has no such model."""
