"""Zero-inflated and hurdle models of counts."""
