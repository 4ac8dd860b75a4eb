"""The results of resampling or tuning a workflow."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_flag, verb
from salsify.core.errors import ArgumentError, counted, listing
from salsify.core.random import task_seed
from salsify.data.frames import Frame, as_pandas, prepend, take_rows
from salsify.data.table import Table
from salsify.formula.scope import Scope
from salsify.recipes.steps.expressions import Expression, filtered, parsed_code
from salsify.resampling.calibration import FINAL_SHARE, with_calibration_rows
from salsify.scoring.metric import Metric, event_note
from salsify.scoring.sets import MetricSet
from salsify.tuning.candidates import final_values
from salsify.tuning.plots import plot_results
from salsify.tuning.predictions import averaged, mean_confusion, predictions_table
from salsify.tuning.records import Predicted, RunLog, figure_names
from salsify.tuning.scores import CandidateScores
from salsify.tuning.scoring import Scoring
from salsify.workflows.workflow import Workflow, WorkflowFit

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class TuneResults(CandidateScores):
    """The scores of each candidate on each resample, and whatever else the run was asked to keep."""

    @verb
    def collect_predictions(self, summarize: bool = False, parameters: Frame | None = None) -> pd.DataFrame:
        """The assessment sets' predictions, kept by `save_pred=True`. As in R, `.row` counts from 1.

        Args:
            summarize: Whether to average over the resamples that assess a row.
            parameters: The candidates to keep, such as the result of `select_best`.
        """
        table = predictions_table(self.kept_predictions(parameters), self.labelled)
        return averaged(table, self.scoring.outcome) if summarize else table

    def kept_predictions(self, parameters: Frame | None = None) -> list[Predicted]:
        if not self.record.predictions:
            raise ArgumentError("The predictions were not kept.", "Run it again with save_pred=True.")
        wanted = set(self._matching(parameters))
        return [each for each in self.record.predictions if each.candidate in wanted]

    @verb
    def compute_metrics(
        self, metrics: MetricSet | Metric, summarize: bool = True, event_level: str | None = None
    ) -> pd.DataFrame:
        """`collect_metrics` for other metrics, from the predictions that `save_pred=True` kept. Nothing is refitted."""
        options = {**self.scoring.options, **({} if event_level is None else {"event_level": event_level})}
        scoring = Scoring.of(self.scoring.outcome.mode, metrics, options, "compute_metrics", ())
        record = RunLog()
        for split, candidate, rows, _, _, observations in self.kept_predictions():
            data = self.resamples[split].data
            observations = observations.with_event(event_level)
            record.scores += scoring.scores(split, candidate, observations, data, rows)
            record.event = event_note(scoring.metrics, observations)
        return evolve(self, scoring=scoring, record=record).collect_metrics(summarize)

    @verb
    def fit_best(
        self,
        metric: str | None = None,
        eval_time: float | None = None,
        parameters: Frame | None = None,
        add_validation_set: bool = True,
    ) -> WorkflowFit:
        """Fit the workflow with its best candidate to all the rows that were resampled.

        A tailor that calibrates gets a quarter of them, and the model the rest.

        Args:
            metric: As in `select_best`.
            eval_time: As in `select_best`.
            parameters: A candidate to use instead, such as the result of `select_by_one_std_err`.
            add_validation_set: Whether the rows of a `validation_set` join the training rows.
        """
        check_flag("add_validation_set", add_validation_set)
        first = self.resamples[0]
        if parameters is not None and (metric, eval_time) != (None, None):
            raise ArgumentError("fit_best() takes `parameters` or a metric to choose them by, not both.")
        if not add_validation_set and first.id != "validation":
            raise ArgumentError("`add_validation_set` is for the results on a validation_set().", "Leave it out.")
        if any(split.data is not first.data for split in self.resamples):
            raise ArgumentError("fit_best() needs splits of one frame.", "Use finalize_workflow() and fit().")
        values = final_values(self.select_best(metric, eval_time) if parameters is None else parameters, self.ranges)
        return self.refit(values, add_validation_set)

    def refit(self, values: Mapping[str, Any], all_rows: bool = True) -> WorkflowFit:
        """Fit a candidate to all the rows, or to the first analysis set. A tailor that calibrates takes a share."""
        flow, first = self.workflow.filled(values), self.resamples[0]
        with task_seed(self.seed, len(self.resamples)):
            if not flow.calibrates:
                return flow.fit(first.data if all_rows else first.analysis())
            whole = evolve(first, fitted_to=range(len(first.data)), held_out=range(0)) if all_rows else first
            split = with_calibration_rows(whole, share=FINAL_SHARE)
            return flow.fit(split.analysis(), take_rows(split.data, split.calibration_rows))

    def _matching(self, parameters: Frame | None) -> list[int]:
        if parameters is None:
            return self.candidates.index.tolist()
        wanted = as_pandas(parameters, argument="parameters")
        keys = [".config"] if ".config" in wanted else [id for id in self.ranges if id in wanted]
        found = self.candidates.reset_index().merge(wanted[keys].drop_duplicates())["index"].tolist() if keys else []
        if not found:
            raise ArgumentError("`parameters` matches no candidate.", "Give rows of select_best() or show_best().")
        return found

    def one_candidate(self, parameters: Frame | None, caller: str) -> pd.DataFrame:
        if len(found := self._matching(parameters)) > 1:
            raise ArgumentError(
                f"{caller}() is for one candidate, and there are {len(found)}.", "Give parameters=select_best()."
            )
        return self.candidates.loc[found]

    @verb
    def collect_extracts(self) -> pd.DataFrame:
        """What the `extract` function returned for each fit, in `.extracts`."""
        if not (kept := [each for each in self.record.extracts if each.candidate in self.candidates.index]):
            raise ArgumentError(
                "Nothing was extracted.", "Run it again with extract=, a function of the fitted workflow."
            )
        splits, candidates, values = zip(*kept, strict=True)
        boxes = np.fromiter(values, dtype=object, count=len(values))
        return self.labelled(splits, candidates, **{".extracts": boxes})

    @verb
    def collect_notes(self) -> pd.DataFrame:
        """Every error and warning, with its resample and where it arose."""
        notes = [note for note in self.record.notes if self.candidates.index.isin(note.candidates).any()]
        configs = [self.candidates[".config"].get(n.candidates[0]) if len(n.candidates) == 1 else None for n in notes]
        ids = pd.DataFrame([split.ids for split in self.resamples]).iloc[[note.split for note in notes]]
        columns = {
            "location": [n.location for n in notes],
            "type": [n.type for n in notes],
            "note": [n.text for n in notes],
            ".config": configs,
        }
        return ids.reset_index(drop=True).join(pd.DataFrame(columns))

    @verb
    def filter_parameters(
        self, *conditions: str | Callable[[pd.DataFrame], Any], parameters: Frame | None = None
    ) -> Self:
        """Keep the candidates that meet conditions such as `"penalty > 0.01"`, or that are in `parameters`."""
        table, scope = (
            self.candidates.loc[self._matching(parameters)],
            Scope().with_callers(parsed_code(conditions, {})),
        )
        kept = filtered(Table.of(table), [Expression(code) for code in conditions], scope).positions
        if not len(kept):
            raise ArgumentError("No candidate meets the conditions.")
        return evolve(self, candidates=table.iloc[kept])

    @verb
    def conf_mat_resampled(self, parameters: Frame | None = None, tidy: bool = True) -> pd.DataFrame:
        """One candidate's confusion matrix, averaged over the resamples: a row for each cell, or else a table."""
        predictions = self.collect_predictions(parameters=self.one_candidate(parameters, "conf_mat_resampled"))
        truth = list(self.record.predictions[0].outcome)
        if ".pred_class" not in predictions or len(truth) != 1:
            raise ArgumentError("conf_mat_resampled() needs a model whose outcome is classes.")
        return mean_confusion(predictions, truth[0], tidy)

    @verb
    def augment(self, parameters: Frame | None = None) -> Frame:
        """The assessed rows, in the data's order, with their held-out predictions in front. By default, the best's."""
        chosen = self.one_candidate(self.select_best() if parameters is None else parameters, "augment")
        table, data = self.collect_predictions(summarize=True, parameters=chosen), self.resamples[0].data
        if any(split.data is not data for split in self.resamples):
            raise ArgumentError("augment() needs splits of one frame.", "Use collect_predictions().")
        observed = table[list(self.record.predictions[0].outcome)]
        new = table.iloc[:, : table.columns.tolist().index(observed.columns[0])]
        new = new.assign(**self.scoring.outcome.held_out_residuals(new, observed))
        rows = take_rows(data, table[".row"].to_numpy() - 1)
        return prepend(new.set_axis(as_pandas(rows, only=()).index), rows)

    @verb
    def extract_workflow(self) -> Workflow | WorkflowFit:
        """The workflow that was run."""
        return self.workflow

    @verb
    def autoplot(self, metric: str | Sequence[str] | None = None, type: str = "marginals") -> "ggplot":
        """The metrics against the parameters. After `tune_bayes`, `type` may be "performance" or "parameters"."""
        check_choice(
            "type", type, ("marginals", *(("performance", "parameters") if ".iter" in self.candidates else ()))
        )
        names = [self.metric(name).name for name in ([metric] if isinstance(metric, str) else metric or ())]
        table = self.collect_metrics(summarize=bool(self.ranges), all_configs=True)
        table = table[table[".metric"].isin(names)] if names else table
        return plot_results(table.assign(**{".metric": figure_names(table)}), self.ranges, type)

    def __str__(self) -> str:
        lines = [f"{'Tuning' if self.ranges else 'Resampling'} results: {self.resamples.title}"]
        if self.ranges:
            lines.append(f"{counted(len(self.candidates), 'candidate')} for {listing(self.ranges, quote=False)}")
        if self.record.notes:
            lines.append(f"{counted(len(self.record.notes), 'note')}: see collect_notes()")
        if not self.complete:
            lines.append("Incomplete: the run was interrupted")
        has_best = self.ranges and self.figures(self.scores, None)[".estimate"].notna().any()
        return "\n".join([*lines, "", repr(self.show_best() if has_best else self.collect_metrics())])
