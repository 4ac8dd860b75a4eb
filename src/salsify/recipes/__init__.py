"""Recipes: preprocessing that is learnt from the training rows, and replayed on any others."""
