"""Minibatches with momentum on two Gaussian clouds, on a GPU if there is one. It writes minibatches.png."""

import warnings

import numpy as np
import pandas as pd
import torch

from salsify import SalsifyWarning, logistic_reg

rng = np.random.default_rng(1)
cloud = rng.permutation(np.repeat([0, 1], 500))
points = pd.DataFrame(rng.normal(size=(1000, 2)) + 4 * cloud[:, None] - 2, columns=["a", "b"]).assign(cloud=cloud)

device = "cuda" if torch.cuda.is_available() else "cpu"
descent = logistic_reg().set_engine(
    "torch", optimizer="sgd", learn_rate=1e-3, momentum=0.9, batch_size=256, epochs=100, seed=1, device=device
)
# A hundred epochs classify well long before the coefficients settle, and the fit warns of that.
with warnings.catch_warnings(action="ignore", category=SalsifyWarning):
    fitted = descent.fit("cloud ~ a + b", points[:800])

print(fitted.metrics(points[800:]))
fitted.autoplot().save("minibatches.png", verbose=False)
