"""Workflow sets: many preprocessors and models, resampled alike and ranked together."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.arguments import check_choice, check_flag, refuse, verb
from salsify.core.errors import ArgumentError, DataError, IncompleteWarning, SalsifyError, listing, warn
from salsify.core.printing import Printable, text_table
from salsify.core.random import Seed, settled_seed
from salsify.models.spec import ModelSpec
from salsify.recipes.recipe import Recipe
from salsify.tuning.annealing import tune_sim_anneal
from salsify.tuning.bayes import tune_bayes
from salsify.tuning.grid import fit_resamples, tune_grid
from salsify.tuning.plots import plot_ranks
from salsify.tuning.racing import tune_race_anova
from salsify.tuning.records import figure_names, metric_keys
from salsify.tuning.results import TuneResults
from salsify.workflows.variables import Variables
from salsify.workflows.workflow import Workflow, WorkflowFit, workflow

if TYPE_CHECKING:
    from plotnine import ggplot

_SEARCHES: dict[str, Callable[..., TuneResults]] = {
    each.__name__: each for each in (tune_grid, fit_resamples, tune_bayes, tune_race_anova, tune_sim_anneal)
}
_OF_SEARCHING = {name for search in _SEARCHES.values() for name in signature(search).parameters} - {
    *signature(fit_resamples).parameters
}


@frozen(eq=False, repr=False)
class WorkflowSet(Printable):
    """Workflows by id, with their own options and, after `workflow_map`, their results or why they have none."""

    workflows: Mapping[str, Workflow]
    options: Mapping[str, Mapping[str, Any]] = field(factory=dict)
    results: Mapping[str, TuneResults] = field(factory=dict)
    failures: Mapping[str, str] = field(factory=dict)

    @verb
    def option_add(self, id: str | Sequence[str] | None = None, **options: Any) -> Self:
        """Give some workflows, by default all, arguments of their own for `workflow_map`, such as `grid`."""
        ids = list(self.workflows) if id is None else [id] if isinstance(id, str) else id
        for each in ids:
            check_choice("id", each, self.workflows)
        return evolve(
            self, options={**self.options, **{each: {**self.options.get(each, {}), **options} for each in ids}}
        )

    @verb
    def workflow_map(self, fn: str = "tune_grid", seed: Seed = None, **options: Any) -> Self:
        """Run each workflow with the same seed. One with nothing to tune is resampled, and one that fails is noted.

        Args:
            fn: "tune_grid", "fit_resamples", "tune_bayes", "tune_race_anova" or "tune_sim_anneal".
            seed: Decides the searches, and every model and step that has no seed of its own.
            options: That function's arguments, such as `resamples`. A workflow's own options come before them.
        """
        check_choice("fn", fn, _SEARCHES)
        shared, results, errors = {"seed": settled_seed(seed), **options}, {}, {}
        for id, flow in self.workflows.items():
            search, own = _SEARCHES[fn], shared | dict(self.options.get(id, {}))
            if fn != "fit_resamples" and not flow.extract_parameter_set_dials():
                search, own = fit_resamples, {name: value for name, value in own.items() if name not in _OF_SEARCHING}
            try:
                results[id] = search(flow, **own)
            except SalsifyError as error:
                errors[id] = error
            except KeyboardInterrupt:
                if not results:
                    raise
                warn(f"The run was interrupted at {id!r}, so these results are incomplete.", IncompleteWarning)
                break
            if id in results and not results[id].complete:
                break
        if not results:
            raise next(iter(errors.values()))
        for id, failure in errors.items():
            warn(f"The workflow {id!r} failed and was left out: {failure}")
        return evolve(self, results=results, failures={id: str(error) for id, error in errors.items()})

    @verb
    def extract_workflow(self, id: str) -> Workflow:
        """One of the workflows."""
        check_choice("id", id, self.workflows)
        return self.workflows[id]

    @verb
    def extract_workflow_set_result(self, id: str) -> TuneResults:
        """One workflow's results."""
        self.extract_workflow(id)
        if id not in self.results:
            raise ArgumentError(f"The workflow {id!r} has no results.", self.failures.get(id, "Run workflow_map()."))
        return self.results[id]

    def _collected(self, table_of: Callable[[TuneResults], pd.DataFrame]) -> pd.DataFrame:
        if not self.results:
            raise ArgumentError("The set has no results yet.", "Run workflow_map().")
        parts = []
        for id, results in self.results.items():
            table, flow = (
                table_of(results).drop(columns=[*results.ranges, ".iter"], errors="ignore"),
                self.workflows[id],
            )
            kinds = {
                "preproc": type(flow.preprocessor).__name__.lower(),
                "model": flow.extract_spec_parsnip().model.name,
            }
            front = pd.DataFrame({"wflow_id": id, ".config": table.pop(".config"), **kinds})
            parts.append(pd.concat([front, table], axis=1))
        return pd.concat(parts, ignore_index=True)

    @verb
    def collect_metrics(self, summarize: bool = True) -> pd.DataFrame:
        """Every workflow's metrics, by `wflow_id` and `.config`."""
        return self._collected(lambda results: results.collect_metrics(summarize))

    @verb
    def collect_predictions(
        self,
        summarize: bool = True,
        select_best: bool = False,
        metric: str | None = None,
        eval_time: float | None = None,
    ) -> pd.DataFrame:
        """Every workflow's held-out predictions, or those of its best candidate."""
        return self._collected(
            lambda r: r.collect_predictions(summarize, r.select_best(metric, eval_time) if select_best else None)
        )

    @verb
    def rank_results(
        self, rank_metric: str | None = None, select_best: bool = False, eval_time: float | None = None
    ) -> pd.DataFrame:
        """Every candidate's metrics in order of `rank` by one metric, by default the first, or each workflow's best.

        A candidate with no value of that metric comes last. `eval_time` is as in `show_best`.
        """
        check_flag("select_best", select_best)
        table, keys = self.collect_metrics().rename(columns={"preproc": "preprocessor"}), ["wflow_id", ".config"]
        name = next(iter(self.results.values())).metric(rank_metric).name
        ranks = self._collected(lambda results: results.by_badness(name, eval_time))
        if ranks[".badness"].isna().all():
            raise DataError(f"No candidate has a value of {name}.", "collect_notes() of each workflow says why.")
        ranks = ranks.sort_values(".badness", kind="stable")[keys]
        ranks = ranks.drop_duplicates("wflow_id") if select_best else ranks
        table = table.merge(ranks.assign(rank=range(1, len(ranks) + 1)))
        table = table.sort_values(["rank", *metric_keys(table)], ignore_index=True)
        return table[[*keys, *metric_keys(table), "mean", "std_err", "n", "preprocessor", "model", "rank"]]

    @verb
    def fit_best(self, metric: str | None = None, eval_time: float | None = None) -> WorkflowFit:
        """Fit the best workflow, with its best candidate, to all the rows that were resampled."""
        best = self.rank_results(metric, True, eval_time)["wflow_id"].iloc[0]
        return self.results[best].fit_best(metric or next(iter(self.results.values())).metric(None).name, eval_time)

    @verb
    def autoplot(
        self,
        rank_metric: str | None = None,
        metric: str | None = None,
        id: str | None = None,
        select_best: bool = False,
        eval_time: float | None = None,
    ) -> "ggplot":
        """The candidates in order of rank, or with an `id` that workflow's own plot."""
        if id is not None:
            return self.extract_workflow_set_result(id).autoplot(metric)
        table = self.rank_results(rank_metric or metric, select_best, eval_time)
        if metric is not None:
            check_choice("metric", metric, set(table[".metric"]))
            table = table[table[".metric"] == metric]
        return plot_ranks(table.assign(**{".metric": figure_names(table)}))

    def __str__(self) -> str:
        def state(id: str) -> str:
            if id in self.results:
                return f"{len(self.results[id].candidates)} tried" if self.results[id].complete else "incomplete"
            return "failed" if id in self.failures else "not run"

        rows = [[id, listing(self.options.get(id, {}), quote=False), state(id)] for id in self.workflows]
        return f"A workflow set\n{text_table(['wflow_id', 'options', 'candidates'], rows, left=3)}"


def _named(argument: str, given: Any, name_of: Callable[[Any], str]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | list | tuple) or not given:
        raise refuse(argument, given, "a dict by name, or a list")
    if isinstance(given, Mapping):
        return given
    counts = Counter(names := [name_of(each) for each in given])
    return {
        name if counts[name] == 1 else f"{name}_{k}": each
        for k, (name, each) in enumerate(zip(names, given, strict=True), 1)
    }


@verb
def workflow_set(
    preproc: Mapping[str, str | Recipe | Variables] | Sequence[str | Recipe | Variables],
    models: Mapping[str, ModelSpec] | Sequence[ModelSpec],
    cross: bool = True,
    case_weights: str | None = None,
) -> WorkflowSet:
    """A workflow for each preprocessor and model, with the id `<preprocessor>_<model>`.

    Args:
        preproc: Formulas, recipes or `workflow_variables`, by name.
        models: Model specifications, by name.
        cross: Whether to make every pair, or to pair them in order.
        case_weights: The column of case weights, for every workflow.
    """
    firsts = _named(
        "preproc", preproc, lambda each: "formula" if isinstance(each, str) else type(each).__name__.lower()
    )
    seconds = _named("models", models, lambda each: each.model.name if isinstance(each, ModelSpec) else "model")
    if not cross and len(firsts) != len(seconds) and min(len(firsts), len(seconds)) > 1:
        raise ArgumentError(f"With cross=False, {len(firsts)} preprocessors cannot pair with {len(seconds)} models.")
    pairs = list(
        product(firsts, seconds) if cross or len(firsts) != len(seconds) else zip(firsts, seconds, strict=True)
    )
    flows = {f"{first}_{second}": workflow(firsts[first], seconds[second]) for first, second in pairs}
    if len(flows) < len(pairs):
        raise ArgumentError("Two workflows would have the same id.", "Rename a preprocessor or a model.")
    return WorkflowSet({id: f if case_weights is None else f.add_case_weights(case_weights) for id, f in flows.items()})


@verb
def as_workflow_set(**parts: Workflow | TuneResults) -> WorkflowSet:
    """A set of workflows, or of results that are already in hand, each under its keyword."""
    for id, part in parts.items():
        if not isinstance(part, Workflow | TuneResults):
            raise refuse(id, part, "a workflow or its results")
    results = {id: part for id, part in parts.items() if isinstance(part, TuneResults)}
    return WorkflowSet(
        {id: p.workflow if isinstance(p, TuneResults) else p for id, p in parts.items()}, results=results
    )
