"""What is done to a prediction after the model: calibration, limits and thresholds."""
