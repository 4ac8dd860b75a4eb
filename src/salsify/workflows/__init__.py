"""Workflows: a preprocessor and a model, fitted together."""
