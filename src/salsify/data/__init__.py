"""Columns and frames, however they are stored: kinds, factors, selectors, and the ways in and out."""
