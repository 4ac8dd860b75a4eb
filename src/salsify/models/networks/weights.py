"""The table of a Bayesian network's posterior."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from salsify.core.arrays import Floats
from salsify.data.labels import level_text
from salsify.nn.problem import LayerPosterior, Recoding

INTERCEPT = "(Intercept)"


def weight_table(layers: Sequence[LayerPosterior], names: Sequence[str]) -> pd.DataFrame:
    """Each weight, on the standardised scale. `names` are those of the first layer's inputs, if they are known."""
    tables = []
    for number, (mean, deviations, has_bias) in enumerate(layers, start=1):
        n_units, n_inputs = len(mean), mean.shape[1] - has_bias
        terms = list(names) if number == 1 and names else [f"unit {unit}" for unit in range(1, n_inputs + 1)]
        labels = {
            "layer": number,
            "unit": np.repeat(np.arange(1, n_units + 1), mean.shape[1]),
            "term": ([*terms, INTERCEPT] if has_bias else terms) * n_units,
        }
        tables.append(pd.DataFrame(labels | _moments(mean, deviations)))
    return pd.concat(tables, ignore_index=True)


def coefficient_table(layer: LayerPosterior, recoding: Recoding) -> pd.DataFrame:
    """A network with no hidden layer as a regression, on the user's units. Classes are set against the first."""
    units, classes = recoding.units, recoding.classes

    def restated(weights: Floats, center: float) -> Floats:
        if classes:
            weights = weights[..., 1:, :] - weights[..., :1, :]
        slopes = weights[..., : len(recoding.names)] * units.scale / recoding.scale
        if not layer.has_bias and not center and not recoding.center.any():
            return slopes
        bias = weights[..., -1] * units.scale if layer.has_bias else 0.0
        return np.concatenate([(center + bias - slopes @ recoding.center)[..., None], slopes], axis=-1)

    mean, deviations = restated(layer.mean, units.center), restated(layer.deviations, 0.0)
    terms = [INTERCEPT, *recoding.names][-mean.shape[1] :]
    levels = {"y.level": np.repeat([*map(level_text, classes[1:])], len(terms))} if len(classes) > 2 else {}
    return pd.DataFrame(levels | {"term": terms * len(mean)} | _moments(mean, deviations))


def _moments(mean: Floats, deviations: Floats) -> dict[str, Floats]:
    return {"estimate": mean.ravel(), "std.error": np.linalg.norm(deviations, axis=0).ravel()}
