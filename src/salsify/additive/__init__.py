"""Generalised additive models: spline bases, the choice of smoothness, and the tests of smooths."""
