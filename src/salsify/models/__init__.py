"""Model specifications and fitted models: from an engine's arrays to tidy tables."""
