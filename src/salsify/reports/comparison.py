"""Comparing engines in one call, and the verbs of the result."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from attrs import evolve, frozen

from salsify.core.arguments import check_choice, check_flag, check_level, refuse, verb
from salsify.core.errors import ArgumentError
from salsify.core.printing import Printable, Printout
from salsify.core.random import Seed, settled_seed
from salsify.core.results import as_results
from salsify.data.frames import Frame
from salsify.reports.coefficients import REFERENCE, has_coefficients, read_reference
from salsify.reports.contenders import Engines, contenders_of
from salsify.reports.drawings import drawings_of
from salsify.reports.entries import text_of, trouble_of
from salsify.reports.findings import Findings, findings_of
from salsify.reports.page import page
from salsify.reports.plan import Plan
from salsify.reports.scores import summarised
from salsify.reports.text import markdown, plain_text
from salsify.reports.trials import WHOLE, Contest, run_trials
from salsify.reports.verdict import verdict_of
from salsify.reports.writing import write_text
from salsify.resampling.splits import Resamples, Split, ValidationSplit
from salsify.scoring.metric import Metric
from salsify.scoring.sets import MetricSet
from salsify.tuning.records import RunLog
from salsify.tuning.reporting import report
from salsify.tuning.running import run_tasks
from salsify.tuning.scoring import Scoring
from salsify.tuning.search import check_workflow
from salsify.tuning.tasks import Task
from salsify.workflows.workflow import Workflow

if TYPE_CHECKING:
    from plotnine import ggplot


@frozen(eq=False, repr=False)
class EngineComparison(Printable):
    """One workflow's results on several engines. Printing it gives the verdict first."""

    findings: Findings

    @verb
    def verdict(self) -> str:
        """Which engines agree and which is fastest, or where they differ and why."""
        _, headline, details = verdict_of(self.findings)
        return Printout("\n".join([headline, *details]))

    @verb
    def tidy(self, type: str = "long") -> pd.DataFrame:
        """The coefficients from a fit to all the training rows, by engine, and then the reference's.

        Args:
            type: "long" for a row for each `engine` and `term`, or "wide" for a column of estimates for each engine.
        """
        check_choice("type", type, ("long", "wide"))
        if not (tables := self.findings.coefficients):
            raise ArgumentError("These models have no coefficients.", "Use agreement() or collect_metrics().")
        if type == "wide":
            return self.findings.wide().reset_index(names="term", allow_duplicates=True)
        return pd.concat(tables, names=["engine"]).reset_index("engine").reset_index(drop=True)

    @verb
    def collect_metrics(
        self, summarize: bool = True, conf_level: float = 0.95, corrected: bool = False
    ) -> pd.DataFrame:
        """Each engine's `mean`, `n` and `std_err` by metric, or with `summarize=False` its value on each resample.

        `diff` is the mean difference from the `baseline`, which is the first engine, and `conf.low` and `conf.high`
        are its paired t interval. `corrected` widens it for the training rows that resamples share, as the report does.
        `set` says which rows were scored.
        """
        check_flag("summarize", summarize)
        check_level("conf_level", conf_level)
        check_flag("corrected", corrected)
        found = self.findings
        if summarize:
            return summarised(found.scores, found.baseline, conf_level, found.overlap if corrected else 0.0)
        if conf_level != 0.95 or corrected:
            raise ArgumentError(
                "`conf_level` and `corrected` are for the summary's intervals.", "Leave out summarize=False."
            )
        return found.scores.reset_index(drop=True)

    @verb
    def rank_results(self) -> pd.DataFrame:
        """Different models by the first metric, the best first, with each one's `diff` from the best.

        The intervals hold together at 95%, and `is_worse` says that one leaves out zero.
        """
        if (ranking := self.findings.ranking) is None:
            raise ArgumentError(
                "A ranking needs the scores of two different models on held-out rows.",
                "Give a dict of models as `engines`, and a split or resamples as `data`.",
            )
        table = ranking.table.reset_index(names="model")
        table.insert(1, ".metric", ranking.metric)
        return as_results(table)

    @verb
    def agreement(self) -> pd.DataFrame:
        """For each pair, the largest gaps, the share of equal classes, the `digits` shared and whether they `agree`.

        `independent_estimates` and `independent_errors` say whether two libraries each computed their own.
        """
        gaps = ["coef_gap", "std_error_gap", "pred_gap"]
        rows = [
            [
                p.first,
                p.second,
                *(gap.largest for gap in (p.coefficients, p.errors, p.predictions)),
                p.same_class,
                p.digits,
                p.agree,
                p.independent_estimates,
                p.independent_errors,
            ]
            for p in self.findings.pairs
        ]
        flags = ["agree", "independent_estimates", "independent_errors"]
        table = pd.DataFrame(rows, columns=["engine_1", "engine_2", *gaps, "same_class", "digits", *flags])
        return as_results(table.astype(dict.fromkeys(flags, bool)))

    @verb
    def timings(self) -> pd.DataFrame:
        """The seconds to `fit` and to `predict`, after a warm-up, with each engine's `status` and its `reason`."""
        rows = [[e.label, e.fit_seconds, e.predict_seconds, e.status, e.reason] for e in self.findings.entries]
        return pd.DataFrame(rows, columns=["engine", "fit", "predict", "status", "reason"])

    @verb
    def collect_notes(self) -> pd.DataFrame:
        """Every error and warning, with its engine and its resample."""
        rows = [
            [entry.label, self.findings.split_names[note.split], note.location, note.type, text_of(note)]
            for entry in self.findings.entries
            for note in entry.notes
        ]
        return pd.DataFrame(rows, columns=["engine", "id", "location", "type", "note"])

    @verb
    def autoplot(self, type: str | None = None) -> "ggplot":
        """One of the page's plots: "coefficients", "metrics", "predictions", "timings" or "history".

        Different models also have "ranking", "calibration" and "effects", additive ones "smooths", and censored
        times "over time". The default is the first of these that the comparison has.
        """
        drawings = drawings_of(self.findings)
        type = next(iter(drawings)) if type is None else type
        check_choice("type", type, drawings)
        return drawings[type].draw(self.findings)

    @verb
    def to_markdown(self, title: str | None = None, note: str | None = None) -> str:
        """The report without its plots, for a pull request or an issue. A `title` or a `note` replaces its own."""
        return Printout(markdown(evolve(self.findings, **_wording(title, note))))

    @verb
    def to_html(self, path: str | os.PathLike[str], title: str | None = None, note: str | None = None) -> Path:
        """Write the report as one file that needs no network, and give its full path. See also `to_markdown`."""
        return write_text(page(evolve(self.findings, **_wording(title, note))), path, "The report")

    def __str__(self) -> str:
        return plain_text(self.findings)


@verb
def compare_engines(
    workflow: Workflow,
    data: Frame | Split | ValidationSplit | Resamples,
    engines: Engines = None,
    metrics: MetricSet | Metric | None = None,
    reference: Frame | str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    verbose: bool | None = None,
    *,
    title: str | None = None,
    note: str | None = None,
    **options: Any,
) -> EngineComparison:
    """Fit one workflow on several engines, with the same prepared rows, and say whether they agree.

    Given different models, it says which predicts best. An engine that cannot do the job, or fails, is reported with
    the reason, and the rest go on.

    Args:
        workflow: A workflow with nothing left to tune.
        data: A frame, a split or resamples. With a frame, the metrics are training-set figures.
        engines: Engines' names, or a dict of labels to models. By default, all that are installed for the model.
        metrics: As in `fit_resamples`.
        reference: Coefficients to check against, such as broom's `tidy()`: a frame or a CSV file with `term`,
            `estimate` and perhaps `std.error`.
        n_jobs: How many processes share the resamples. The timed fits run in this one, before them.
        seed: Decides every model and step that has no seed of its own. The report says which was used.
        verbose: Whether to show a progress bar. By default, only a long run does.
        title: The report's heading.
        note: Text to stand under the heading. Blank lines part its paragraphs.
        options: `event_level` or `eval_time`, as in `fit_resamples`.
    """
    wording = _wording(title, note)
    specs, plan = contenders_of(check_workflow(workflow), engines), Plan.of(data)
    expected = None if reference is None else read_reference(reference)
    if REFERENCE in specs:
        raise ArgumentError(f"The label {REFERENCE!r} is kept for `reference`.", "Give that model another.")
    arguments = ("engines", "metrics", "reference", "n_jobs", "seed", "verbose", "title", "note")
    scoring = Scoring.of(next(iter(specs.values())).mode, metrics, options, "compare_engines", arguments)
    contest = Contest(workflow, tuple(specs.values()), scoring, plan.scored, settled_seed(seed))
    record, complete = _run(contest, plan, expected is not None, n_jobs, verbose)
    return EngineComparison(evolve(findings_of(list(specs), contest, plan, record, expected, complete), **wording))


def _wording(title: str | None, note: str | None) -> dict[str, Any]:
    """Those that were given."""
    given = {name: text for name, text in {"title": title, "note": note}.items() if text is not None}
    for name, text in given.items():
        if not isinstance(text, str):
            raise refuse(name, text, "text")
    return given


def _run(
    contest: Contest, plan: Plan, has_reference: bool, n_jobs: int | None, verbose: bool | None
) -> tuple[RunLog, bool]:
    run = partial(run_tasks, contest, n_jobs=n_jobs, run=run_trials)
    # With no tasks, this only refuses a bad `n_jobs`, before the work and not after it.
    run([], verbose=False)
    record = run_trials(contest, Task(WHOLE, plan.whole, {place: {} for place in range(len(contest.specs))}))
    models = {place: run.fitted.model for _, place, run in record.extracts}
    if not models:
        report(record.notes, succeeded=False, complete=True)
    if has_reference and not any(map(has_coefficients, models.values())):
        raise ArgumentError("`reference` has coefficients to check, and these models have none.", "Leave it out.")
    tasks = [Task(number, split, {place: {} for place in models}) for number, split in enumerate(plan.resamples, 1)]
    resampled, complete = run(tasks, verbose=verbose)
    record.extend(resampled)
    # Failures, separation and stopping short are the verdict's to tell. What is wrong with the data is warned of.
    others = [note for note in dict.fromkeys(n._replace(candidates=()) for n in record.notes) if not trouble_of(note)]
    report(others if record.scores else record.notes, succeeded=bool(record.scores), complete=complete)
    return record, complete
