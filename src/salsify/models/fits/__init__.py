"""The verbs of a fit: those that need only predictions, and those that need a single model."""
