"""The results of resampling or tuning a workflow."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_count, check_flag, check_number, refuse, verb
from salsify.core.errors import ArgumentError, DataError, counted, listing
from salsify.core.printing import Printable
from salsify.data.frames import Frame, as_pandas, prepend, take_rows
from salsify.data.table import Table
from salsify.formula.scope import Scope
from salsify.hyperparameters.parameters import ParameterSet
from salsify.recipes.steps.expressions import Expression, filtered, parsed_code
from salsify.resampling.splits import Resamples
from salsify.scoring.metric import Metric
from salsify.tuning.plots import plot_results
from salsify.tuning.predictions import averaged, mean_confusion, predictions_table
from salsify.tuning.records import RunLog, figure_names, metric_keys, scores_frame
from salsify.tuning.scoring import Scoring
from salsify.tuning.selection import Descending, badness, in_order
from salsify.workflows.workflow import Workflow, WorkflowFit

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class TuneResults(Printable):
    """Each candidate's metrics on each resample. `complete` is False if the run was interrupted.

    `candidates` has the parameters and `.config`, and is indexed by the numbers that `record` knows them by.
    After a race, only the `finishers` are summarised and selected from.
    """

    workflow: Workflow
    resamples: Resamples
    scoring: Scoring
    ranges: ParameterSet
    candidates: pd.DataFrame
    record: RunLog
    complete: bool = True
    finishers: tuple[int, ...] | None = None

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.scoring.metrics

    @cached_property
    def scores(self) -> pd.DataFrame:
        table = scores_frame(self.record.scores)
        return table[table["candidate"].isin(self.candidates.index)].sort_values(["candidate", "split"], kind="stable")

    def labelled(self, splits: Any, candidates: Any, **columns: Any) -> pd.DataFrame:
        """A table with each row's split and parameters in front, and its `.config` behind."""
        ids = pd.DataFrame([split.ids for split in self.resamples]).iloc[np.asarray(splits, dtype=np.intp)]
        own = self.candidates.loc[np.asarray(candidates, dtype=np.intp)].reset_index(drop=True)
        parts = [
            ids.reset_index(drop=True),
            own[list(self.ranges)],
            pd.DataFrame(columns),
            own.drop(columns=list(self.ranges)),
        ]
        return pd.concat(parts, axis=1)

    def _reported(self, all_configs: bool) -> pd.DataFrame:
        """The scores, less those of the candidates that a race dropped unless all are asked for."""
        if all_configs or self.finishers is None:
            return self.scores
        return self.scores[self.scores["candidate"].isin(self.finishers)]

    def summary_by_candidate(self, all_configs: bool = False) -> pd.DataFrame:
        """The means and their standard errors, indexed by candidate. The apparent sample does not count."""
        scores = self._reported(all_configs)
        scores = scores[np.array([split.id != "Apparent" for split in self.resamples])[scores["split"]]]
        keys = [".metric", ".estimator", *metric_keys(scores)[1:]]
        groups = scores.groupby(["candidate", *metric_keys(scores)], dropna=False)
        table: pd.DataFrame = groups[".estimate"].agg(mean="mean", n="count", std_err="sem")
        table = table.assign(**{".estimator": groups[".estimator"].first()}).reset_index(metric_keys(scores))
        table = table[[*keys, "mean", "n", "std_err"]]
        own = self.candidates.loc[table.index]
        return pd.concat([own[list(self.ranges)], table, own.drop(columns=list(self.ranges))], axis=1)

    @verb
    def collect_metrics(self, summarize: bool = True, all_configs: bool = False) -> pd.DataFrame:
        """Each candidate's `mean`, `n` and `std_err` by metric, or with `summarize=False` its value on each resample.

        `all_configs` includes the candidates that a race dropped.
        """
        check_flag("summarize", summarize)
        if summarize:
            return self.summary_by_candidate(all_configs).reset_index(drop=True)
        scores = self._reported(all_configs)
        columns = {name: scores[name].to_numpy() for name in scores.columns.drop(["split", "candidate"])}
        return self.labelled(scores["split"], scores["candidate"], **columns)

    @verb
    def collect_predictions(self, summarize: bool = False, parameters: Frame | None = None) -> pd.DataFrame:
        """The assessment sets' predictions, kept by `save_pred=True`. As in R, `.row` counts from 1.

        Args:
            summarize: Whether to average over the resamples that assess a row.
            parameters: The candidates to keep, such as the result of `select_best`.
        """
        if not self.record.predictions:
            raise ArgumentError("The predictions were not kept.", "Run it again with save_pred=True.")
        wanted = set(self._matching(parameters))
        kept = [each for each in self.record.predictions if each.candidate in wanted]
        table = predictions_table(kept, self.labelled)
        return averaged(table, self.scoring.outcome) if summarize else table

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

    def metric(self, name: str | None) -> Metric:
        """The metric of that name, or the first."""
        by_name = {metric.name: metric for metric in self.metrics}
        if name is not None:
            check_choice("metric", name, by_name)
        return self.metrics[0] if name is None else by_name[name]

    def figures(self, table: pd.DataFrame, metric: str | None, eval_time: float | None = None) -> pd.DataFrame:
        """The rows of a table that are about one metric, and one time if it has several. Both default to the first."""
        chosen = self.metric(metric)
        table = table[table[".metric"] == chosen.name]
        times = table[".eval_time"].dropna().unique().tolist() if ".eval_time" in table else []
        if eval_time is None:
            return table[table[".eval_time"] == np.ravel(self.scoring.options["eval_time"])[0]] if times else table
        if eval_time not in times:
            wanted = f"one of the times that were scored, {listing(times, last='or')}"
            raise refuse("eval_time", eval_time, wanted if times else f"left out for {chosen.name}")
        return table[table[".eval_time"] == eval_time]

    def by_badness(self, metric: str | None, eval_time: float | None = None) -> pd.DataFrame:
        """The summary by one metric, in the candidates' order, with `.badness` that is least for the best."""
        table = self.figures(self.summary_by_candidate(), metric, eval_time)
        return table.assign(**{".badness": badness(table["mean"], self.metric(metric))})

    def ranked(self, metric: str | None, eval_time: float | None = None) -> pd.DataFrame:
        """The same, for the candidates that have a value."""
        if (table := self.by_badness(metric, eval_time).dropna(subset="mean")).empty:
            raise DataError(f"No candidate has a value of {self.metric(metric).name}.", "collect_notes() says why.")
        return table

    @verb
    def show_best(self, metric: str | None = None, n: int = 5, eval_time: float | None = None) -> pd.DataFrame:
        """The `n` best candidates by a metric, at an `eval_time` if it has several. Both default to the first."""
        check_count("n", n)
        return self.ranked(metric, eval_time).nsmallest(n, ".badness").drop(columns=".badness").reset_index(drop=True)

    def _chosen(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[[*self.ranges, ".config"]].head(1).reset_index(drop=True)

    @verb
    def select_best(self, metric: str | None = None, eval_time: float | None = None) -> pd.DataFrame:
        """The best candidate's parameters, for `finalize_workflow`."""
        return self._chosen(self.show_best(metric, 1, eval_time))

    @verb
    def select_by_one_std_err(
        self, *order: str | Descending, metric: str | None = None, eval_time: float | None = None
    ) -> pd.DataFrame:
        """The simplest candidate within one standard error of the best.

        Args:
            order: The parameters that sort candidates from simple to complex, such as `desc("penalty")`.
            metric: Its name. By default, the first.
            eval_time: As in `show_best`.
        """
        table = self.ranked(metric, eval_time)
        best = table.nsmallest(1, ".badness").iloc[0]
        near = table[table[".badness"] <= best[".badness"] + np.nan_to_num(best["std_err"])]
        return self._chosen(in_order(near, order, self.ranges))

    @verb
    def select_by_pct_loss(
        self, *order: str | Descending, metric: str | None = None, limit: float = 2, eval_time: float | None = None
    ) -> pd.DataFrame:
        """The simplest candidate that is less than `limit` percent worse than the best. See `select_by_one_std_err`."""
        check_number("limit", limit, 0)
        table = self.ranked(metric, eval_time)
        loss = table[".badness"] - (best := table[".badness"].min())
        return self._chosen(in_order(table[(loss == 0) | (100 * loss < limit * abs(best))], order, self.ranges))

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
        table = self.collect_metrics(summarize=bool(self.ranges))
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
        return "\n".join(
            [*lines, "", (self.show_best() if has_best else self.collect_metrics()).to_string(index=False)]
        )


@frozen(eq=False, repr=False)
class LastFit(TuneResults):
    """A workflow fitted to the training rows, with its metrics and predictions on the testing rows."""

    @verb
    def collect_metrics(self, summarize: bool = True, all_configs: bool = False) -> pd.DataFrame:
        """The metrics on the testing rows."""
        return TuneResults.collect_metrics(self, summarize=False).drop(columns="id")

    @verb
    def extract_workflow(self) -> WorkflowFit:
        """The fitted workflow."""
        fitted: WorkflowFit = self.record.extracts[0].value
        return fitted
