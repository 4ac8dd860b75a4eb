"""The one training loop, for networks and for regressions fitted by gradient."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from attrs import frozen
from torch import Tensor
from tqdm import tqdm

from salsify.core.errors import TrainingError
from salsify.nn.optimizers import make_optimizer
from salsify.nn.problem import History, Stopped, TrainingOptions
from salsify.nn.runtime import same_draws_after
from salsify.nn.stopping import RunLength, is_falling

PROGRESS_AFTER_SECONDS = 3


class Trainable(Protocol):
    """What the loop trains. It finds its own gradients, and may find those of several models at once."""

    parameters: list[Tensor]

    def batches(self, size: int | None) -> Iterable[Any]:
        """One epoch's batches."""

    def backward(self, batch: Any) -> Tensor | None:
        """Leave the batch's gradient in the parameters. Only an optimiser that searches needs the loss returned."""

    def measure(self) -> dict[str, float]:
        """A row of the history, which has at least `loss`. A `fit`, the loss less its penalties, is not kept."""

    def state(self) -> list[Tensor]:
        """Every tensor that training changes, so that the best epoch can be restored."""


@frozen(eq=False)
class TrainingRun:
    """`epoch` is the one whose state the learner is left in."""

    history: History
    epoch: int
    stopped: Stopped
    is_falling: bool


def shuffled_batches(n_rows: int, size: int | None, device: torch.device) -> tuple[Tensor | None, list[slice]]:
    """An order for the rows, or None if one batch takes them all, and each batch's place in it."""
    if size is None or size >= n_rows:
        return None, [slice(None)]
    # A last batch of one row joins the one before, since batch normalisation cannot take it.
    starts = range(0, n_rows - (size > 1), size)
    batches = [slice(start, start + size) for start in starts[:-1]]
    return torch.randperm(n_rows).to(device), [*batches, slice(starts[-1], None)]


def train(learner: Trainable, options: TrainingOptions) -> TrainingRun:
    """Ctrl-C raises, as it does anywhere."""
    (run,) = train_in_step([learner], [options])
    if run.stopped == "interrupted":
        raise KeyboardInterrupt
    return run


def train_in_step(learners: Sequence[Trainable], all_options: Sequence[TrainingOptions]) -> list[TrainingRun]:
    """Train learners that share their batches, and where one's `backward` finds the gradients of all.

    Ctrl-C ends the runs, and leaves each learner as it was at its best epoch.
    """
    trainers = [_Trainer(learner, options) for learner, options in zip(learners, all_options, strict=True)]
    going = _still_going(trainers)
    with suppress(KeyboardInterrupt):
        _run_epochs(going, all_options[0].verbose)
    return [trainer.finish() for trainer in trainers]


def _run_epochs(going: list["_Trainer"], verbose: bool | None) -> None:
    delay, epochs = 0 if verbose else PROGRESS_AFTER_SECONDS, max(trainer.plan.last for trainer in going)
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
            progress.total = max((trainer.plan.last for trainer in going), default=progress.n + 1)
            progress.update()


def _already_found() -> None:
    """The closure of an optimiser whose gradient came with another's."""


class _Trainer:
    """A learner's own part of the loop: its optimiser, its history, and when it stops."""

    def __init__(self, learner: Trainable, options: TrainingOptions) -> None:
        self.learner, self.options = learner, options
        self.optimizer = make_optimizer(learner.parameters, options)
        self.rows: list[dict[str, float]] = []
        self.plan = RunLength(options)
        self.stopped: Stopped | None = None
        self.losses: list[float] = []
        self.best = 0
        self.best_state: Sequence[Tensor] = ()
        # An optimiser of the user's own may give each group of parameters its own rate.
        self.first_rates = [group["lr"] for group in self.optimizer.param_groups]

    @property
    def watched(self) -> str:
        return "valid_loss" if "valid_loss" in self.rows[0] else "loss"

    def start_epoch(self) -> Callable[[Callable[[], Any]], object]:
        if self.options.rate_schedule != "none" or self.options.cools:
            share = self.plan.share(len(self.rows) - 1)
            for group, first_rate in zip(self.optimizer.param_groups, self.first_rates, strict=True):
                group["lr"] = first_rate * share
        return self.optimizer.step

    def end_epoch(self) -> bool:
        """Whether to go on."""
        epoch, patience = len(self.rows), self.options.stop_iter
        self.rows.append(_checked(self.learner.measure(), epoch, self.options))
        self.losses.append(self.rows[-1]["loss"])
        self.plan.revise(self.losses)
        if not epoch or self.rows[-1][self.watched] < self.rows[self.best][self.watched]:
            self.best, self.best_state = epoch, [tensor.detach().clone() for tensor in self.learner.state()]
        if patience is not None and epoch - self.best >= patience:
            self.stopped = "no better"
        elif epoch >= self.plan.last:
            self.stopped = "level" if self.plan.is_level else "epochs"
        return self.stopped is None

    def finish(self) -> TrainingRun:
        epoch = len(self.rows) - 1
        if self.options.stop_iter is not None or self.stopped is None:
            epoch = self.best
            with torch.no_grad():
                for tensor, kept in zip(self.learner.state(), self.best_state, strict=True):
                    tensor.copy_(kept)
        columns = {name: np.array([row[name] for row in self.rows]) for name in self.rows[0]}
        fit = columns.pop("fit", columns["loss"])
        falling = self.stopped == "epochs" and is_falling(list(columns.get("valid_loss", fit)))
        history: dict[str, Any] = {"epoch": np.arange(len(self.rows)), **columns}
        return TrainingRun(history, epoch, self.stopped or "interrupted", falling)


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
