"""What a comparison found out about each engine."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from attrs import frozen

from salsify.core.errors import ConvergenceWarning, SalsifyError, SeparationWarning
from salsify.glm.problem import Glm
from salsify.models.regression.linear import LinearEstimate
from salsify.models.spec import ModelSpec
from salsify.reports.coefficients import coefficients_of
from salsify.reports.trials import WHOLE, Trial
from salsify.tuning.records import Note

TROUBLES: Mapping[type, str] = {SeparationWarning: "separation", ConvergenceWarning: "not converged"}


@frozen(eq=False)
class Entry:
    """An engine that failed on the training rows has only its label, its specification and its notes."""

    label: str
    spec: ModelSpec
    notes: tuple[Note, ...]
    ran: bool = False
    call: str = ""
    coefficients: pd.DataFrame | None = None
    history: pd.DataFrame | None = None
    fit_seconds: float = math.nan
    predict_seconds: float = math.nan

    @classmethod
    def of(cls, label: str, spec: ModelSpec, notes: Sequence[Note], whole: Trial | None) -> "Entry":
        if whole is None or whole.model is None:
            return cls(label, spec, tuple(notes))
        problem, engine, engine_args = whole.model.spec.job()
        # A regression's problem is complete only once it has seen the data.
        if isinstance(estimate := whole.model.estimate, LinearEstimate) and isinstance(problem, Glm):
            problem = estimate.problem
        try:
            history = whole.model.history()
        except SalsifyError:
            history = None
        call, coefficients = engine.describe(problem, engine_args), coefficients_of(whole.model)
        return cls(label, spec, tuple(notes), True, call, coefficients, history, *whole[2:])

    def splits_with(self, trouble: str) -> set[int]:
        """The tasks in which it met one of the `TROUBLES`, or "failed"."""
        return {note.split for note in self.notes if trouble_of(note) == trouble}

    @property
    def status(self) -> str:
        """How the fit to the training rows ended."""
        return next((each for each in ("failed", *TROUBLES.values()) if WHOLE in self.splits_with(each)), "ok")

    @property
    def reason(self) -> str:
        """Why the status is not "ok"."""
        return next((text_of(n) for n in self.notes if n.split == WHOLE and trouble_of(n) == self.status), "")

    @property
    def is_random(self) -> bool:
        """Whether fitting draws random numbers, as a model with a seed does, and a descent by minibatches."""
        return "seed" in self.spec.args or self.spec.engine_args.get("batch_size") is not None


def trouble_of(note: Note) -> str | None:
    return "failed" if note.type == "error" else TROUBLES.get(note.category)


def text_of(note: Note) -> str:
    """On one line, and with its type if it is a library's error."""
    is_foreign = note.type == "error" and not issubclass(note.category, SalsifyError)
    return " ".join((f"{note.category.__name__}: {note.text}" if is_foreign else note.text).split())
