"""When a run has converged, and how its rate comes down at the end."""

import math
from collections.abc import Sequence

import numpy as np

from salsify.core.arguments import CALLED_VERB
from salsify.nn.problem import TrainingOptions

# The loss is level when a window of epochs lowers it by less than this share.
LEVEL = 0.004
# A loss can linger near its start, before the units have found anything.
FEWEST_WINDOWS = 6
# A loss that heads for zero never falls by a small share of itself, so it counts as at least this share of its fall.
SMALLEST_LOSS = 0.002
# An exponential approach that makes this share of its fall in the last half has a twentieth still to go.
LATE_SHARE = 0.17
# Standard errors by which a fall must stand out from the noise between epochs.
CLEAR_OF_NOISE = 3


class RunLength:
    """The epoch at which a run ends, and the multiple of the rate until then.

    With a `window`, the rate is steady until the loss is level. With `cools` it then falls to zero in a straight line,
    over half as many epochs again, which takes out the noise of the batches.
    """

    def __init__(self, options: TrainingOptions) -> None:
        self.options, self.last = options, options.epochs
        self.is_level = False
        self.cools_from: int | None = None

    def share(self, epochs_done: int) -> float:
        if self.cools_from is None:
            return self.options.rate(epochs_done) / self.options.learn_rate
        return (self.last - epochs_done) / (self.last - self.cools_from + 1)

    def revise(self, losses: Sequence[float]) -> None:
        """`losses` has one for each epoch so far, from 0."""
        epoch, window = len(losses) - 1, self.options.window
        if window is None or self.cools_from is not None:
            return
        if epoch >= FEWEST_WINDOWS * window and not epoch % window:
            before, now = np.mean(losses[-2 * window : -window]), np.mean(losses[-window:])
            fall = abs(losses[0] - now)
            self.is_level = bool(before - now <= LEVEL * np.clip(abs(now), SMALLEST_LOSS * fall, fall))
        end = epoch + math.ceil(epoch / 2)
        if self.options.cools and (self.is_level or end >= self.last):
            self.cools_from, self.last = epoch, min(end, self.last)
        elif self.is_level:
            self.last = epoch


def check_interruption() -> None:
    """Ctrl-C leaves the user's own `fit` with a network. In a run of many fits it must stop the whole run."""
    if CALLED_VERB.get() not in ("fit", "fit_xy"):
        raise KeyboardInterrupt


def is_falling(losses: Sequence[float]) -> bool:
    """Whether a line through the last half of the losses clearly falls, by much of their whole fall."""
    late = np.array(losses[(len(losses) - 1) // 2 :])
    if len(late) < 2 or not np.isfinite(late).all():
        return False
    places = np.linspace(-0.5, 0.5, len(late))
    slope = places @ late / (places @ places)
    error = np.std(late - slope * places) / math.sqrt(places @ places)
    return bool(-slope > max(LATE_SHARE * abs(losses[0] - late.mean() - slope / 2), CLEAR_OF_NOISE * error))
