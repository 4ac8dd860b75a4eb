"""The rate of an event within ranges of its predicted probability."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from salsify.core.arrays import Floats, Ints, Mask


def event_rates(is_event: Mask, score: Floats, starts: Floats, ends: Floats, level: float) -> pd.DataFrame:
    """As in probably, a bin holds both its edges, so a probability on one counts in two bins."""
    events, total = (
        np.searchsorted(ordered, ends, "right") - np.searchsorted(ordered, starts, "left")
        for ordered in (np.sort(score[is_event]), np.sort(score))
    )
    middles, events, total = (starts + (ends - starts) / 2)[total > 0], events[total > 0], total[total > 0]
    lower, upper = (_wilson(events, total, side * ndtri((1 + level) / 2)) for side in (-1, 1))
    columns = {"event_rate": events / total, "events": events, "total": total, "lower": lower, "upper": upper}
    return pd.DataFrame({"predicted_midpoint": middles} | columns)


def _wilson(events: Ints, total: Ints, z: float) -> Floats:
    """One end of the score interval, with Yates's correction as `prop.test` applies it."""
    rate = np.clip((events + np.sign(z) * np.minimum(0.5, np.abs(events - total / 2))) / total, 0, 1)
    end = (rate + z**2 / (2 * total) + z * np.sqrt(rate * (1 - rate) / total + (z / total) ** 2 / 4)) / (
        1 + z**2 / total
    )
    return np.asarray(np.where(rate == (z > 0), rate, end))
