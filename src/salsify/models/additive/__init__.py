"""Generalised additive models: `gen_additive_mod`."""
