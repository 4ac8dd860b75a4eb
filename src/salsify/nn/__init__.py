"""Architectures, layers, losses and the training loop. `problem` and `architecture` import no torch."""
