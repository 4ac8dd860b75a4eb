"""A regression's covariance has a type of its own, and includes the dispersion."""

import numpy as np

from salsify.storage.records import Record


def _covariance(estimate: Record) -> None:
    root = estimate.fields.pop("root")
    spread = np.sqrt(estimate.fields["statistics"].fields["dispersion"])
    own = np.full(len(root), np.nan if np.isnan(root).any() else 0.0)
    estimate.fields["covariance"] = Record("Root", {"dense": spread * root, "own": own})


STEPS = {"GlmEstimate": _covariance}
