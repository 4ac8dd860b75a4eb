"""What the models that are fitted by maximum likelihood, and are no GLM, share."""
