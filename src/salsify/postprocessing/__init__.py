"""What is built on held-out predictions: thresholds, calibration, conformal intervals and stacks."""
