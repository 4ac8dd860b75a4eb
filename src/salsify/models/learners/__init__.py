"""Trees, neighbours, SVMs and the other models that predict without coefficients."""
