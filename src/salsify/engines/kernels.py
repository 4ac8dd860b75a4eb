"""How kknn weighs a row's neighbours."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from salsify.core.arrays import Floats

NEAREST = 1e-6

# Each takes distances as shares of the distance to the first neighbour that is left out.
_BY_SHARE: dict[str, Callable[[Floats], Floats]] = {
    "rectangular": np.ones_like,
    "triangular": lambda share: 1 - share,
    "epanechnikov": lambda share: 0.75 * (1 - share**2),
    "biweight": lambda share: 15 / 8 * (1 - share**2) ** 2,
    "triweight": lambda share: 35 / 16 * (1 - share**2) ** 3,
    "cos": lambda share: np.cos(share * np.pi / 2),
    "inv": lambda share: 1 / share,
    "gaussian": lambda share: np.exp(-((share * ndtri(0.5 / (share.shape[1] + 1))) ** 2) / 2),
}
WEIGHT_FUNCTIONS = (*_BY_SHARE, "rank", "optimal")


def neighbor_weights(name: str, distances: Floats, n_predictors: int) -> Floats:
    """The weights of each row's k neighbours, given the sorted distances to k + 1."""
    near, k = distances[:, :-1], distances.shape[1] - 1
    if name == "optimal":
        # Samworth (2012), which depends on the rank alone.
        power = 2 / n_predictors
        return np.broadcast_to(1 + (1 - np.diff(np.arange(k + 1) ** (1 + power)) / k**power) / power, near.shape)
    if name == "rank":
        from scipy.stats import rankdata

        return np.asarray(k + 1 - rankdata(near, axis=1))
    return _BY_SHARE[name](np.clip(near / np.maximum(distances[:, -1:], NEAREST), NEAREST, 1 - NEAREST))
