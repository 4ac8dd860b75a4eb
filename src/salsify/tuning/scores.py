"""Each candidate's scores, and choosing among the candidates by them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, check_count, check_flag, check_number, refuse, verb
from salsify.core.errors import DataError, listing
from salsify.core.printing import Printable
from salsify.core.results import as_results
from salsify.hyperparameters.parameters import ParameterSet
from salsify.resampling.splits import APPARENT, Resamples
from salsify.scoring.metric import Metric
from salsify.tuning.records import RunLog, metric_keys, over_resamples, scores_frame
from salsify.tuning.scoring import Scoring
from salsify.tuning.selection import Descending, badness, in_order
from salsify.workflows.workflow import Workflow


def _wide(table: pd.DataFrame, value: str) -> pd.DataFrame:
    """A row for each candidate, and for each resample and time if the table has them."""
    keys = [name for name in (".config", "id", "id2", ".by", ".eval_time") if name in table]
    rows = table.groupby(keys, sort=False, dropna=False).ngroup()
    about = table.drop(columns=[".metric", ".estimator", value, "n", "std_err"], errors="ignore")[~rows.duplicated()]
    values = table[value].groupby([rows, table[".metric"]]).first().unstack()
    return about.reset_index(drop=True).join(values.rename_axis(columns=None))


@frozen(eq=False, repr=False)
class CandidateScores(Printable):
    """Each candidate's metrics on each resample. `complete` is False if the run was interrupted.

    `candidates` has the parameters and `.config`, and is indexed by the numbers that `record` knows them by.
    After a race, only the `finishers` are summarised and selected from. `seed` is that of the run.
    """

    workflow: Workflow
    resamples: Resamples
    scoring: Scoring
    ranges: ParameterSet
    candidates: pd.DataFrame
    record: RunLog
    complete: bool = True
    finishers: tuple[int, ...] | None = None
    seed: int = 0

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
        scores = scores[np.array([split.id != APPARENT for split in self.resamples])[scores["split"]]]
        keys = [".metric", ".estimator", *metric_keys(scores)[1:]]
        figure = ["candidate", *metric_keys(scores)]
        estimators = scores.groupby(figure, dropna=False)[".estimator"].first().to_numpy()
        table = over_resamples(scores, figure).assign(**{".estimator": estimators}).set_index("candidate")
        table = table[[*keys, "mean", "n", "std_err"]]
        own = self.candidates.loc[table.index]
        return pd.concat([own[list(self.ranges)], table, own.drop(columns=list(self.ranges))], axis=1)

    @verb
    def collect_metrics(self, summarize: bool = True, all_configs: bool = False, type: str = "long") -> pd.DataFrame:
        """Each candidate's `mean`, `n` and `std_err` by metric, or with `summarize=False` its value on each resample.

        `all_configs` includes the candidates that a race dropped. `type="wide"` gives each metric a column of its own.
        """
        check_flag("summarize", summarize)
        check_choice("type", type, ("long", "wide"))
        if summarize:
            table = self.summary_by_candidate(all_configs).reset_index(drop=True)
        else:
            scores = self._reported(all_configs)
            columns = {name: scores[name].to_numpy() for name in scores.columns.drop(["split", "candidate"])}
            table = self.labelled(scores["split"], scores["candidate"], **columns)
        if type == "wide":
            table = _wide(table, "mean" if summarize else ".estimate")
        return as_results(table, self.record.event)

    def metric(self, name: str | None) -> Metric:
        """The metric of that name, or the first."""
        by_name = {metric.name: metric for metric in reversed(self.metrics)}
        if name is not None:
            check_choice("metric", name, by_name)
        return self.metrics[0] if name is None else by_name[name]

    def figures(self, table: pd.DataFrame, metric: str | None, eval_time: float | None = None) -> pd.DataFrame:
        """The rows of a table that are about one metric, and one time if it has several. Both default to the first."""
        chosen = self.metric(metric)
        table = table[table[".metric"] == chosen.name]
        table = table if chosen.by is None else table[table[".by"] == chosen.by]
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
        best = self.ranked(metric, eval_time).nsmallest(n, ".badness").drop(columns=".badness")
        return as_results(best.reset_index(drop=True), self.record.event)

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
