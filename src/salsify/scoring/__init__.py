"""Metrics and curves on data frames."""
