"""What comes after the model: calibration."""
