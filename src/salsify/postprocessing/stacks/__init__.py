"""Stacks: a penalised blend of the held-out predictions of many models."""
