"""Fitted trees as plain arrays, whichever library grew them."""
