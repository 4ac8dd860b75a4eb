"""Comparing engines, and the report on them."""
