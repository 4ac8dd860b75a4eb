"""What a comparison found out about each engine."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.errors import ConvergenceWarning, SalsifyError, SeparationWarning, listing
from salsify.glm.problem import Glm
from salsify.models.regression.linear import LinearEstimate
from salsify.models.spec import ModelSpec
from salsify.reports.agreement import typical_gap
from salsify.reports.coefficients import coefficients_of
from salsify.reports.independence import LibraryErrors, library_errors
from salsify.reports.smooths import Smooths, smooths_of
from salsify.reports.trials import WHOLE, EngineRun
from salsify.tuning.records import Note

TROUBLES: Mapping[type, str] = {SeparationWarning: "separation", ConvergenceWarning: "not converged"}


@frozen(eq=False)
class Entry:
    """An engine that failed on the training rows has only its label, its specification and its notes.

    Attributes:
        own_errors: The library's own standard errors. Those in `coefficients` are salsify's.
        assistance: By task, what part salsify had in the library's estimates, where it had any.
        moved_by_seed: How far another seed moved a typical prediction, if it `was_reseeded`.
    """

    label: str
    spec: ModelSpec
    notes: tuple[Note, ...]
    ran: bool = False
    call: str = ""
    coefficients: pd.DataFrame | None = None
    own_errors: LibraryErrors | None = None
    smooths: Smooths | None = None
    history: pd.DataFrame | None = None
    assistance: Mapping[int, str] = field(factory=dict)
    was_reseeded: bool = False
    moved_by_seed: float = 0.0
    fit_seconds: float = math.nan
    predict_seconds: float = math.nan

    @classmethod
    def of(cls, label: str, spec: ModelSpec, notes: Sequence[Note], runs: Mapping[int, EngineRun]) -> "Entry":
        entry, whole = cls(label, spec, tuple(notes)), runs.get(WHOLE)
        if whole is None or whole.fitted is None:
            return entry
        model = whole.fitted.model
        problem, engine, engine_args = model.spec.job()
        # A regression's problem is complete only once it has seen the data.
        if isinstance(model.estimate, LinearEstimate) and isinstance(problem, Glm):
            problem = model.estimate.problem
        try:
            history = model.history()
        except SalsifyError:
            history = None
        coefficients = coefficients_of(model)
        moves = [typical_gap(run.observations, run.reseeded) for run in runs.values() if run.reseeded is not None]
        return evolve(
            entry,
            spec=model.spec,
            ran=True,
            call=engine.describe(problem, engine_args),
            coefficients=coefficients,
            own_errors=library_errors(model, coefficients) if entry.status == "ok" else None,
            smooths=smooths_of(model.estimate),
            history=history,
            assistance={number: run.assistance for number, run in runs.items() if run.assistance},
            was_reseeded=bool(moves),
            moved_by_seed=max(moves, default=0.0),
            fit_seconds=whole.fit_seconds,
            predict_seconds=whole.predict_seconds,
        )

    @property
    def compared(self) -> pd.DataFrame | None:
        """The coefficients, with the library's own standard errors where it has them."""
        if self.coefficients is None or self.own_errors is None:
            return self.coefficients
        return self.coefficients.assign(**{"std.error": self.own_errors.values})

    @property
    def is_unaided(self) -> bool:
        """Under separation, every engine reports where salsify's own solver stops."""
        return not self.assistance and not self.splits_with("separation")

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


def names_of(entries: Sequence[Entry]) -> str:
    """A label with a comma is quoted, so that it reads as one."""
    return listing((f'"{e.label}"' if "," in e.label else e.label for e in entries), quote=False, most=8)


def trouble_of(note: Note) -> str | None:
    return "failed" if note.type == "error" else TROUBLES.get(note.category)


def text_of(note: Note) -> str:
    """On one line, and with its type if it is a library's error."""
    is_foreign = note.type == "error" and not issubclass(note.category, SalsifyError)
    return " ".join((f"{note.category.__name__}: {note.text}" if is_foreign else note.text).split())
