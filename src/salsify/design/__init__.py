"""The `Design` that an engine receives, and its operations."""
