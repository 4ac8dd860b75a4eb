"""The one training loop, for networks and for regressions fitted by gradient."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from attrs import frozen
from torch import Tensor
from tqdm import tqdm

from salsify.core.errors import TrainingError
from salsify.nn.optimizers import make_optimizer
from salsify.nn.problem import History, TrainingOptions
from salsify.nn.runtime import same_draws_after

PROGRESS_AFTER_SECONDS = 3


class Trainable(Protocol):
    """What the loop trains. It finds its own gradients, and may find those of several models at once."""

    parameters: list[Tensor]

    def batches(self, size: int | None) -> Iterable[Any]:
        """One epoch's batches."""

    def backward(self, batch: Any) -> Tensor | None:
        """Leave the batch's gradient in the parameters. Only an optimiser that searches needs the loss returned."""

    def measure(self) -> dict[str, float]:
        """A row of the history, which has at least `loss`."""

    def state(self) -> list[Tensor]:
        """Every tensor that training changes, so that the best epoch can be restored."""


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


def train(learner: Trainable, options: TrainingOptions) -> Run:
    return train_in_step([learner], [options])[0]


def train_in_step(learners: Sequence[Trainable], all_options: Sequence[TrainingOptions]) -> list[Run]:
    """Train learners that share their batches, and where one's `backward` finds the gradients of all."""
    trainers = [_Trainer(learner, options) for learner, options in zip(learners, all_options, strict=True)]
    verbose, epochs = all_options[0].verbose, max(options.epochs for options in all_options)
    delay = 0 if verbose else PROGRESS_AFTER_SECONDS
    going = _still_going(trainers)
    with tqdm(total=epochs, unit="epoch", delay=delay, disable=verbose is False, leave=bool(verbose)) as progress:
        while going:
            lead = going[0]
            step, *other_steps = (trainer.start_epoch() for trainer in going)
            for batch in lead.learner.batches(lead.options.batch_size):
                step(partial(lead.learner.backward, batch))
                for other_step in other_steps:
                    other_step(_already_found)
            going = _still_going(going)
            progress.set_postfix_str(f"{lead.watched} {lead.rows[-1][lead.watched]:.4g}", refresh=False)
            progress.update()
    return [trainer.finish() for trainer in trainers]


def _already_found() -> None:
    """The closure of an optimiser whose gradient came with another's."""


class _Trainer:
    """A learner's own part of the loop: its optimiser, its history, and when it stops."""

    def __init__(self, learner: Trainable, options: TrainingOptions) -> None:
        self.learner, self.options = learner, options
        self.optimizer = make_optimizer(learner.parameters, options)
        self.rows: list[dict[str, float]] = []
        self.best = 0
        self.best_state: Sequence[Tensor] = ()
        # An optimiser of the user's own may give each group of parameters its own rate.
        self.first_rates = [group["lr"] for group in self.optimizer.param_groups]

    @property
    def watched(self) -> str:
        return "valid_loss" if "valid_loss" in self.rows[0] else "loss"

    def start_epoch(self) -> Callable[[Callable[[], Any]], object]:
        if self.options.rate_schedule != "none":
            share = self.options.rate(len(self.rows) - 1) / self.options.learn_rate
            for group, first_rate in zip(self.optimizer.param_groups, self.first_rates, strict=True):
                group["lr"] = first_rate * share
        return self.optimizer.step

    def end_epoch(self) -> bool:
        """Whether to go on."""
        epoch, patience = len(self.rows), self.options.stop_iter
        self.rows.append(_checked(self.learner.measure(), epoch, self.options))
        if patience is None:
            self.best = epoch
        elif not epoch or self.rows[-1][self.watched] < self.rows[self.best][self.watched]:
            self.best, self.best_state = epoch, [tensor.detach().clone() for tensor in self.learner.state()]
        return epoch < self.options.epochs and (patience is None or epoch - self.best < patience)

    def finish(self) -> Run:
        with torch.no_grad():
            for tensor, kept in zip(self.learner.state(), self.best_state, strict=False):
                tensor.copy_(kept)
        columns = {name: np.array([row[name] for row in self.rows]) for name in self.rows[0]}
        return Run({"epoch": np.arange(len(self.rows))} | columns, self.best)  # type: ignore[arg-type]


def _still_going(trainers: list[_Trainer]) -> list[_Trainer]:
    """End the epoch of each, and return those that go on.

    Measuring can draw random numbers. The generator is put back after all but the last, so each draws as if alone.
    """
    going = []
    for trainer in trainers[:-1]:
        with same_draws_after(trainer.learner.parameters[0].device):
            if trainer.end_epoch():
                going.append(trainer)
    if trainers[-1].end_epoch():
        going.append(trainers[-1])
    return going


def _checked(row: dict[str, float], epoch: int, options: TrainingOptions) -> dict[str, float]:
    if not math.isfinite(row["loss"]):
        lower = f"Lower learn_rate from {options.learn_rate:g}"
        raise TrainingError(
            f"The loss is not finite {f'after epoch {epoch}' if epoch else 'before any training'}: {row['loss']}.",
            f"{lower}." if epoch else "No learn_rate can mend that. Check the loss function and the outcome.",
        )
    return row
