"""Workflows and recipes as scikit-learn estimators."""
