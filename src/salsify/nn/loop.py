"""The one training loop, for networks and for regressions fitted by gradient."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from attrs import define, frozen
from torch import Tensor
from tqdm import tqdm

from salsify.core.errors import TrainingError
from salsify.nn.optimizers import Optimizer, make_optimizer
from salsify.nn.problem import History, Regimen
from salsify.nn.runtime import same_draws_after

PROGRESS_AFTER_SECONDS = 3


class Learner(Protocol):
    """What the loop trains. How a gradient is found, and for how many models at once, is the learner's business."""

    parameters: list[Tensor]

    def batches(self, size: int | None) -> Iterable[Any]:
        """One epoch's batches."""

    def backward(self, batch: Any) -> Tensor | None:
        """Leave the batch's gradient in the parameters. Only an optimiser that searches needs the loss returned."""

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
    return train_in_step([learner], [regimen])[0]


def train_in_step(learners: Sequence[Learner], regimens: Sequence[Regimen]) -> list[Run]:
    """Train learners that share their batches, and where one's `backward` finds the gradients of all."""
    trainees = [
        _Trainee(each, r, make_optimizer(each.parameters, r), []) for each, r in zip(learners, regimens, strict=True)
    ]
    verbose, epochs = regimens[0].verbose, max(regimen.epochs for regimen in regimens)
    delay = 0 if verbose else PROGRESS_AFTER_SECONDS
    going = _still_going(trainees)
    with tqdm(total=epochs, unit="epoch", delay=delay, disable=verbose is False, leave=bool(verbose)) as progress:
        while going:
            lead = going[0]
            step, *other_steps = (trainee.start_epoch() for trainee in going)
            for batch in lead.learner.batches(lead.regimen.batch_size):
                step(partial(lead.learner.backward, batch))
                for other_step in other_steps:
                    other_step(_already_found)
            going = _still_going(going)
            progress.set_postfix_str(f"{lead.watched} {lead.rows[-1][lead.watched]:.4g}", refresh=False)
            progress.update()
    return [trainee.finish() for trainee in trainees]


def _already_found() -> None:
    """The closure of an optimiser whose gradient came with another's."""


@define(eq=False)
class _Trainee:
    """A learner's own part of the loop: its optimiser, its history, and when it stops."""

    learner: Learner
    regimen: Regimen
    optimizer: Optimizer
    rows: list[dict[str, float]]
    best: int = 0
    best_state: Sequence[Tensor] = ()

    @property
    def watched(self) -> str:
        return "valid_loss" if "valid_loss" in self.rows[0] else "loss"

    def start_epoch(self) -> Callable[[Callable[[], Any]], object]:
        for group in self.optimizer.param_groups:
            group["lr"] = self.regimen.rate(len(self.rows) - 1)
        return self.optimizer.step

    def end_epoch(self) -> bool:
        """Whether to go on."""
        epoch, patience = len(self.rows), self.regimen.stop_iter
        self.rows.append(_checked(self.learner.measure(), epoch, self.regimen))
        if patience is None:
            self.best = epoch
        elif not epoch or self.rows[-1][self.watched] < self.rows[self.best][self.watched]:
            self.best, self.best_state = epoch, [tensor.detach().clone() for tensor in self.learner.state()]
        return epoch < self.regimen.epochs and (patience is None or epoch - self.best < patience)

    def finish(self) -> Run:
        with torch.no_grad():
            for tensor, kept in zip(self.learner.state(), self.best_state, strict=False):
                tensor.copy_(kept)
        columns = {name: np.array([row[name] for row in self.rows]) for name in self.rows[0]}
        return Run({"epoch": np.arange(len(self.rows))} | columns, self.best)  # type: ignore[arg-type]


def _still_going(trainees: list[_Trainee]) -> list[_Trainee]:
    """Measuring can draw noise. Each draws what it would alone, and the stream moves on as far as for one."""
    going = []
    for trainee in trainees[:-1]:
        with same_draws_after(trainee.learner.parameters[0].device):
            going += [trainee] * trainee.end_epoch()
    return going + [trainees[-1]] * trainees[-1].end_epoch()


def _checked(row: dict[str, float], epoch: int, regimen: Regimen) -> dict[str, float]:
    if not math.isfinite(row["loss"]):
        lower = f"Lower learn_rate from {regimen.learn_rate:g}"
        raise TrainingError(
            f"The loss is not finite {f'after epoch {epoch}' if epoch else 'before any training'}: {row['loss']}.",
            f"{lower}." if epoch else "No learn_rate can mend that. Check the loss function and the outcome.",
        )
    return row
