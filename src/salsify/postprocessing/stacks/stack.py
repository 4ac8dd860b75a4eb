"""Building a stack: adding candidates, blending them, and fitting those that the blend keeps."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_count, check_flag, refuse, verb
from salsify.core.errors import ArgumentError, DataError, counted, listing, warn
from salsify.core.printing import Printable, heading
from salsify.core.random import Seed
from salsify.data.frames import as_pandas
from salsify.hyperparameters.grids import check_candidates
from salsify.postprocessing.arguments import distinct_numbers
from salsify.postprocessing.predictions import read_predictions
from salsify.postprocessing.stacks.blend import Blend
from salsify.postprocessing.stacks.candidates import Candidate, candidates_in, check_same_outcome, check_same_resamples
from salsify.postprocessing.stacks.fitted import Blended, StackFit
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.results import TuneResults
from salsify.tuning.sets import WorkflowSet

USUAL_PENALTIES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)


@frozen(eq=False, repr=False)
class DataStack(Printable):
    """Candidates with their held-out predictions. `stacks()` makes one, and `add_candidates` returns a new one."""

    candidates: tuple[Candidate, ...] = ()
    truth: "pd.Series[Any] | None" = None

    def _advice(self, verb: str) -> str | None:
        return (
            "Call blend_predictions() and then fit_members()."
            if hasattr(StackFit, verb) or verb == "fit_members"
            else None
        )

    @verb
    def add_candidates(self, candidates: TuneResults | WorkflowSet, name: str | None = None) -> Self:
        """Add each candidate of some results. One that predicts exactly as another does is left out, with a warning.

        Args:
            candidates: The results of `fit_resamples`, a tuner or `workflow_map`, run with `save_pred=True` on the
                same resamples as the others.
            name: What to call them. By default it is the model's name, and a set's workflows have their ids.
        """
        if isinstance(candidates, WorkflowSet):
            if name is not None or not candidates.results:
                raise ArgumentError("A workflow set is added after workflow_map(), and with no `name`.")
            stack = self
            for id, results in candidates.results.items():
                stack = stack.add_candidates(results, id)
            return stack
        if not isinstance(candidates, TuneResults):
            raise refuse("candidates", candidates, "the results of fit_resamples(), a tuner or workflow_map()")
        name = candidates.workflow.extract_spec_parsnip().model.name if name is None else name
        if not isinstance(name, str) or not name:
            raise refuse("name", name, "a string")
        found, truth = candidates_in(candidates, name)
        if self.truth is not None:
            first = self.candidates[0].results
            check_same_resamples(first.resamples, candidates.resamples, name)
            if (mode := candidates.scoring.outcome.mode) != first.scoring.outcome.mode:
                raise ArgumentError(f"{name!r} is for {mode}, and the stack is for {first.scoring.outcome.mode}.")
            check_same_outcome(self.truth, truth, name)
        taken = {each for candidate in self.candidates for each in (candidate.name, candidate.group)}
        if not taken.isdisjoint([name, *(candidate.name for candidate in found)]):
            raise ArgumentError(f"The stack already has candidates named {name!r}.", "Give another `name`.")
        kept, repeats = list(self.candidates), list[str]()
        for candidate in found:
            if any(map(candidate.predicts_as, kept)):
                repeats.append(candidate.name)
            else:
                kept.append(candidate)
        if repeats:
            warn(f"Candidates that predict exactly as another does were left out: {listing(repeats)}.")
        return evolve(self, candidates=tuple(kept), truth=truth if self.truth is None else self.truth)

    def _settings(self) -> dict[str, pd.DataFrame]:
        rows: dict[str, list[dict[str, Any]]] = {}
        for candidate in self.candidates:
            rows.setdefault(candidate.group, []).append({"member": candidate.name, **candidate.values})
        return {group: pd.DataFrame(own) for group, own in rows.items()}

    @verb
    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """The parameters of the candidates that were added under a name."""
        check_choice("candidates", candidates, settings := self._settings())
        return settings[candidates]

    @verb
    def blend_predictions(
        self,
        penalty: float | Sequence[float] = USUAL_PENALTIES,
        mixture: float | Sequence[float] = 1,
        non_negative: bool = True,
        metric: MetricSet | Metric | None = None,
        times: int = 25,
        seed: Seed = None,
    ) -> "BlendedStack":
        """Weight the candidates by a penalised regression of the outcome on their held-out predictions.

        Args:
            penalty: The penalties to try. A larger one keeps fewer members.
            mixture: The shares of lasso to try with each.
            non_negative: Whether to keep the weights at or above zero.
            metric: A metric or a set, whose first picks the penalty. By default, the tuners'.
            times: How many bootstrap samples to try the penalties on.
            seed: Decides those samples.
        """
        check_flag("non_negative", non_negative)
        check_count("times", times)
        penalties, mixtures = distinct_numbers("penalty", penalty, np.inf), distinct_numbers("mixture", mixture, 1)
        check_candidates(len(penalties) * len(mixtures))
        nets = list(product(penalties.tolist(), mixtures.tolist()))
        if self.truth is None or len(self.candidates) < 2:
            raise ArgumentError(
                f"A blend needs two candidates or more, and the stack has {len(self.candidates)}.",
                "Use add_candidates().",
            )
        first, name = self.candidates[0], str(self.truth.name)
        scoring, frame = first.results.scoring, pd.DataFrame(first.predictions).assign(**{name: self.truth})
        metrics = scoring.outcome.tuning_metrics if metric is None else scoring.outcome.check_metrics(metric)
        if fairness := [each.name for each in metrics if each.by is not None]:
            raise ArgumentError(f"A blend cannot be tuned by {listing(fairness)}, which compares groups.")
        columns, found = read_predictions(
            frame, name, list(first.predictions), scoring.outcome.mode, "blend_predictions"
        )
        # The probabilities add up to one, so the first class's says nothing more.
        terms = list(product(self.candidates, columns.values[bool(columns.levels) :]))
        x = np.array([each.predictions.get(column, np.zeros(len(frame))) for each, column in terms])
        rows = np.flatnonzero(np.isfinite(x).all(axis=0) & frame[name].notna().to_numpy())
        if len(rows) < 2:
            raise DataError(f"Only {counted(len(rows), 'row')} got a held-out prediction from every candidate.")
        # stacks draws its samples from the rows in this order.
        rows = rows[np.argsort(found.truth[rows], kind="stable")]
        observations = found.rows(rows).with_event(scoring.options.get("event_level"))
        names = pd.DataFrame([(each.name, column) for each, column in terms], columns=["member", "column"])
        blend = Blend.tuned(columns.outcome, names, x[:, rows], observations, nets, metrics, times, non_negative, seed)
        return BlendedStack(blend, self._settings(), self.candidates)

    def __str__(self) -> str:
        lines = [f"{group}: {counted(len(own), 'candidate')}" for group, own in self._settings().items()]
        outcome = [] if self.truth is None else [f"Outcome: {self.truth.name}"]
        return "\n".join([heading("Data stack"), *(lines or ["No candidates"]), *outcome])


@frozen(eq=False, repr=False)
class BlendedStack(Blended):
    """A stack whose weights are known, and whose members have not been fitted."""

    candidates: tuple[Candidate, ...]

    def _advice(self, verb: str) -> str | None:
        return "Call fit_members() first." if hasattr(StackFit, verb) else None

    @verb
    def fit_members(self) -> StackFit:
        """Fit each candidate that has a weight to all the rows that were resampled."""
        if not (members := self.blend.members):
            raise DataError(f"At a penalty of {self.blend.penalty:g}, no candidate has a weight.", "Try smaller ones.")
        fits = {each.name: each.results.refit(each.values) for each in self.candidates if each.name in members}
        return StackFit(self.blend, self.settings, fits, as_pandas(self.candidates[0].results.resamples[0].data))

    def __str__(self) -> str:
        return self.describe("Stack")


@verb
def stacks() -> DataStack:
    """Start a stack. Go on with `add_candidates`, `blend_predictions` and `fit_members`."""
    return DataStack()
