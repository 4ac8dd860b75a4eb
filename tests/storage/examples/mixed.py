"""Mixed models: a linear one with slopes in nested groups, and a generalised one."""

import numpy as np

import salsify as sf
from tests.storage.examples.basic import TRAINING


def _grouped():
    by_group = TRAINING["group"].map({"a": -2.0, "b": 0.5, "é": 3.0})
    by_cell = np.cos(3 * by_group + 2 * TRAINING["size"])
    slopes = np.sin(5 * by_group * TRAINING["size"])
    y = TRAINING["y"] + by_group + 2 * by_cell + 2 * slopes * TRAINING["x"]
    return TRAINING.assign(y=y, count=TRAINING["count"] * (1 + 2 * (by_group > 0)))


EXAMPLES = {
    "mixed-linear": lambda: sf.linear_reg().fit("y ~ x + z + (1 | group) + (x | group:size)", _grouped()),
    "mixed-poisson": lambda: sf.poisson_reg().set_engine("torch", nAGQ=3).fit("count ~ z + (1 | group)", _grouped()),
}
