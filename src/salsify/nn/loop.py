"""The one training loop, for networks and for regressions fitted by gradient."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from attrs import frozen
from torch import Tensor
from tqdm import tqdm

from salsify.core.errors import TrainingError
from salsify.nn.problem import OPTIMIZERS, History, Regimen
from salsify.nn.runtime import explained

PROGRESS_AFTER_SECONDS = 3

_FUSED = {"adam", "adamw"}
_OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {"line_search_fn": "strong_wolfe", "tolerance_change": 1e-14, "tolerance_grad": 1e-10}
}


class Learner(Protocol):
    """What the loop trains. How a gradient is found, and for how many models at once, is the learner's business."""

    parameters: list[Tensor]

    def batches(self, size: int | None) -> Iterable[Any]:
        """One epoch's batches."""

    def backward(self, batch: Any) -> Tensor:
        """The batch's loss, with its gradient left in the parameters."""

    def measure(self) -> dict[str, float]:
        """A row of the history, which has at least `loss`."""

    def state(self) -> list[Tensor]:
        """All that an epoch changes."""


@frozen(eq=False)
class Run:
    """`epoch` is the one whose state the learner is left in."""

    history: History
    epoch: int


def shuffled_batches(n_rows: int, size: int | None, device: torch.device) -> tuple[Tensor | None, list[slice]]:
    """An order for the rows, or None if one batch takes them all, and each batch's place in it."""
    if size is None or size >= n_rows:
        return None, [slice(None)]
    # A last batch of one row joins the one before, since batch normalisation cannot take it.
    starts = range(0, n_rows - (size > 1), size)
    batches = [slice(start, start + size) for start in starts[:-1]]
    return torch.randperm(n_rows).to(device), [*batches, slice(starts[-1], None)]


def train(learner: Learner, regimen: Regimen) -> Run:
    optimizer = _optimizer(learner.parameters, regimen)
    rows = [_checked(learner.measure(), 0, regimen)]
    watched = "valid_loss" if "valid_loss" in rows[0] else "loss"
    best, best_state = 0, _copy(learner.state()) if regimen.stop_iter else []
    delay = 0 if regimen.verbose else PROGRESS_AFTER_SECONDS
    hidden = regimen.verbose is False
    with tqdm(total=regimen.epochs, unit="epoch", delay=delay, disable=hidden, leave=bool(regimen.verbose)) as progress:
        for epoch in range(1, regimen.epochs + 1):
            for group in optimizer.param_groups:
                group["lr"] = regimen.rate(epoch - 1)
            for batch in learner.batches(regimen.batch_size):
                optimizer.step(partial(learner.backward, batch))  # type: ignore[arg-type]
            rows.append(_checked(learner.measure(), epoch, regimen))
            progress.set_postfix_str(f"{watched} {rows[-1][watched]:.4g}", refresh=False)
            progress.update()
            if regimen.stop_iter is None:
                best = epoch
            elif rows[-1][watched] < rows[best][watched]:
                best, best_state = epoch, _copy(learner.state())
            elif epoch - best >= regimen.stop_iter:
                break
    with torch.no_grad():
        for tensor, kept in zip(learner.state(), best_state, strict=False):
            tensor.copy_(kept)
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return Run({"epoch": np.arange(len(rows))} | columns, best)  # type: ignore[arg-type]


def _copy(state: list[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in state]


def _optimizer(parameters: list[Tensor], regimen: Regimen) -> torch.optim.Optimizer:
    make: Any = regimen.optimizer
    arguments = dict(regimen.optimizer_args)
    if isinstance(make, str):
        fused = {"fused": True} if make in _FUSED and "foreach" not in arguments else {}
        make, arguments = getattr(torch.optim, OPTIMIZERS[make]), fused | _OWN_DEFAULTS.get(make, {}) | arguments
    with explained("Making the optimizer", "Check optimizer_args against torch.optim's documentation."):
        optimizer: torch.optim.Optimizer = make(parameters, lr=regimen.learn_rate, **arguments)
    return optimizer


def _checked(row: dict[str, float], epoch: int, regimen: Regimen) -> dict[str, float]:
    if not math.isfinite(row["loss"]):
        lower = f"Lower learn_rate from {regimen.learn_rate:g}"
        raise TrainingError(
            f"The loss is not finite {f'after epoch {epoch}' if epoch else 'before any training'}: {row['loss']}.",
            f"{lower}." if epoch else "No learn_rate can mend that. Check the loss function and the outcome.",
        )
    return row
