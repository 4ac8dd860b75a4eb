"""The shares in which to blend several kinds of network, from their predictions of the rows that they held out."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax
from torch import Tensor
from torch.nn import functional

from salsify.core.arrays import Floats
from salsify.nn.learner import Rows

# The shares are drawn towards equal ones as by so many rows. On a few dozen, one kind can look best by chance.
EVEN_ROWS = 4.0
# The spread of a prior on the logarithm of the sharpness.
SHARPNESS_SPREAD = 0.2
TINY = 1e-300


class HeldOut(NamedTuple):
    """Each row once for each fold that held it out. `outputs` is kinds by those rows by outputs."""

    outputs: Tensor
    rows: Rows
    weights: Tensor

    @classmethod
    def of(cls, outputs: Tensor, held_weights: Tensor, rows: Rows) -> Self:
        """From kinds by folds by rows by outputs. `held_weights` is folds by rows, and zero where a fold trains."""
        fold, row = held_weights.nonzero().T
        return cls(outputs[:, fold, row].double(), rows.take(row), held_weights[fold, row])

    def with_offset(self, outputs: Tensor) -> Tensor:
        return outputs if self.rows.offset is None else outputs + self.rows.offset


def blend_shares(held: HeldOut, *, classifies: bool) -> Floats:
    """Those that maximise the held-out likelihood of the blend."""
    predicted, target, weights = held.with_offset(held.outputs), held.rows.target, held.weights.double().cpu().numpy()
    if classifies:
        found = predicted.softmax(dim=-1)[:, torch.arange(len(target)), target].nan_to_num(0).cpu().numpy()
    else:
        found = (predicted - target)[..., 0].nan_to_num(1e6).cpu().numpy()

    def cost(logits: Floats) -> float:
        blend = softmax(logits) @ found
        fit = -weights @ np.log(blend + TINY) if classifies else weights.sum() / 2 * np.log(weights @ blend**2 + TINY)
        return float(fit - EVEN_ROWS * log_softmax(logits).mean())

    return np.asarray(softmax(minimize(cost, np.zeros(len(found)), method="L-BFGS-B").x))


def blend_sharpness(held: HeldOut, shares: Floats) -> float:
    """The power of a blend's probabilities that best predicts the held-out classes."""
    chances = held.outputs.softmax(dim=-1)
    logits = (torch.tensordot(chances.new_tensor(shares), chances, 1) + TINY).log()

    def cost(log_power: float) -> float:
        sharpened = held.with_offset(logits * math.exp(log_power))
        losses = functional.cross_entropy(sharpened, held.rows.target, reduction="none")
        return float((losses * held.weights).sum()) + (log_power / SHARPNESS_SPREAD) ** 2 / 2

    return math.exp(minimize_scalar(cost, bounds=(-1, 1)).x)
