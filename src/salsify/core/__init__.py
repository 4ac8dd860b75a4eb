"""What every other package stands on: errors, frames, factors, selectors and the Design."""
