"""Splits and resamples, on the rows that R picks."""
