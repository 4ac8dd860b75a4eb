"""Marginal means, predictions, comparisons and slopes, for any model, by the delta method or from draws."""
