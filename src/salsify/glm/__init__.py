"""Generalised linear models on a Design, in NumPy or torch: families, Newton's method and inference."""
