"""R's formula language: from a frame to a Design."""
