"""`tune()`, the ranges of tuning parameters, and grids of them."""
