"""How the counts of events and others grow as the threshold on a score comes down."""

from typing import NamedTuple

import numpy as np

from salsify.core.arrays import Floats, Mask


class Sweep(NamedTuple):
    """For each distinct score, from the highest: the weight of the events and of the others that reach it."""

    thresholds: Floats
    events: Floats
    others: Floats

    def recall_and_precision(self) -> tuple[Floats, Floats]:
        """From a threshold above every score, where precision is taken to be one."""
        return np.append(0, self.events / self.events[-1]), np.append(1, self.events / (self.events + self.others))


def sweep(is_event: Mask, score: Floats, weights: Floats) -> Sweep:
    if not weights.all():
        is_event, score, weights = is_event[weights > 0], score[weights > 0], weights[weights > 0]
    order = np.argsort(score)[::-1]
    score, is_event, weights = score[order], is_event[order], weights[order]
    last_of_tie = np.flatnonzero(np.append(score[1:] != score[:-1], True)[: len(score)])
    return Sweep(
        score[last_of_tie], np.cumsum(weights * is_event)[last_of_tie], np.cumsum(weights * ~is_event)[last_of_tie]
    )
