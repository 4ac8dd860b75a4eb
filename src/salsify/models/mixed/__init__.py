"""Regressions with random terms, such as `(x | g)`: lme4's models, with lmerTest's tests and broom.mixed's tables."""
