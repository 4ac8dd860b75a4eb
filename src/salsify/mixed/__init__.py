"""The mathematics of mixed models, on arrays: from a design with random terms to estimates and their covariance."""
