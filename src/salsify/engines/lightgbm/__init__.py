"""The LightGBM engine, which is an extra."""
