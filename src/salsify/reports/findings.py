"""All that a comparison keeps of its runs: small tables, and no model or prediction."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from itertools import combinations

import pandas as pd
from attrs import evolve, frozen

from salsify.core.errors import counted
from salsify.models.spec import ModelFit
from salsify.recipes.recipe import Recipe
from salsify.reports.agreement import Pair, compare_coefficients, compare_predictions
from salsify.reports.coefficients import REFERENCE, spreads_of
from salsify.reports.entries import Entry
from salsify.reports.plan import Plan
from salsify.reports.points import points_of
from salsify.reports.scores import scores_table
from salsify.reports.trials import WHOLE, Contest, Trial
from salsify.tuning.records import RunLog

_DISTRIBUTIONS = {"sklearn": ("scikit-learn",), "xgboost": ("xgboost", "xgboost-cpu")}


@frozen(eq=False, slots=False)
class Findings:
    """`split_names` is by task number, `points` is by engine, and `facts` is what another run would need to know."""

    entries: tuple[Entry, ...]
    reference: pd.DataFrame | None
    pairs: tuple[Pair, ...]
    scores: pd.DataFrame
    points: Mapping[str, pd.DataFrame]
    spreads: Mapping[str, float]
    scored_on: str
    split_names: tuple[str, ...]
    facts: Mapping[str, str]
    complete: bool

    @cached_property
    def ran(self) -> dict[str, Entry]:
        return {entry.label: entry for entry in self.entries if entry.ran}

    @cached_property
    def coefficients(self) -> dict[str, pd.DataFrame]:
        """Of the engines that have any, and of the reference."""
        tables = {entry.label: entry.coefficients for entry in self.entries} | {REFERENCE: self.reference}
        return {label: table for label, table in tables.items() if table is not None}

    @property
    def baseline(self) -> str:
        return str(self.scores["engine"].iloc[0])

    @property
    def n_resamples(self) -> int:
        return len(self.split_names) - 1

    def pair(self, one: str, other: str) -> Pair:
        return next(pair for pair in self.pairs if {pair.first, pair.second} == {one, other})

    def wide(self, column: str = "estimate") -> pd.DataFrame:
        """Terms by engines."""
        columns = {label: table[column] for label, table in self.coefficients.items() if column in table}
        return pd.concat(columns, axis=1, sort=False)

    def most_telling(self, count: int) -> "pd.Index[str]":
        """So many terms, in their own order: those on which the engines differ most, and then the largest effects."""
        terms = pd.concat([table["term"] for table in self.coefficients.values()]).groupby(level=0, sort=False).first()
        effects = self.wide().mul(terms.map(self.spreads).fillna(1), axis=0)
        apart = terms.index.isin([term for pair in self.pairs for term in (*pair.apart, *pair.unshared)])
        effects = effects.loc[terms.index]
        order = pd.DataFrame(
            {
                "apart": apart,
                "gap": (effects.max(axis=1) - effects.min(axis=1)) * apart,
                "size": effects.abs().max(axis=1),
            }
        )
        chosen = order.sort_values(list(order.columns), ascending=False).index[:count]
        return pd.Index([str(term) for term in terms.index[terms.index.isin(chosen)]])


def findings_of(
    labels: Sequence[str], contest: Contest, plan: Plan, record: RunLog, reference: pd.DataFrame | None, complete: bool
) -> Findings:
    trials: dict[str, dict[int, Trial]] = {label: {} for label in labels}
    for split, place, trial in record.extracts:
        trials[labels[place]][split] = trial
    entries = tuple(
        Entry.of(
            label, spec, [n for n in dict.fromkeys(record.notes) if place in n.candidates], trials[label].get(WHOLE)
        )
        for place, (label, spec) in enumerate(zip(labels, contest.specs, strict=True))
    )
    ran = [entry for entry in entries if entry.ran]
    models = {entry.label: model for entry in ran if (model := trials[entry.label][WHOLE].model) is not None}
    linear = [entry for entry in ran if entry.coefficients is not None]
    spreads = spreads_of(models[linear[0].label]) if linear else {}
    scored = {e.label: {s: t.observations for s, t in trials[e.label].items() if s in plan.scored} for e in ran}

    def pair_of(first: Entry, second: Entry) -> Pair:
        names, ours, theirs = (first.label, second.label), scored[first.label], scored[second.label]
        gap, same_class = compare_predictions([(ours[split], theirs[split]) for split in ours if split in theirs])
        if first.coefficients is None or second.coefficients is None:
            return Pair(*names, predictions=gap, same_class=same_class)
        pair = compare_coefficients(names, first.coefficients, second.coefficients, spreads)
        return evolve(pair, predictions=gap, same_class=same_class)

    pairs = [pair_of(*two) for two in combinations(ran, 2)] + [
        compare_coefficients((entry.label, REFERENCE), entry.coefficients, reference, spreads)
        for entry in ran
        if entry.coefficients is not None and reference is not None
    ]
    return Findings(
        entries,
        reference,
        tuple(pairs),
        scores_table([score for score in record.scores if labels[score.candidate] in models], labels, plan),
        {label: points_of(list(splits.values())) for label, splits in scored.items() if splits},
        spreads,
        plan.scored_on,
        ("all training rows", *(split.id for split in plan.resamples)),
        _facts(ran, contest, plan, models[ran[0].label]),
        complete,
    )


def _facts(ran: Sequence[Entry], contest: Contest, plan: Plan, model: ModelFit) -> dict[str, str]:
    flow, size = (
        contest.workflow,
        f"{counted(len(plan.whole.data), 'row')}, {counted(plan.whole.data.shape[1], 'column')}",
    )
    facts = {
        "Model": ", ".join(dict.fromkeys(entry.spec.model.title for entry in ran)),
        "Formula": model.training.label,
        "Recipe": str(flow.preprocessor) if isinstance(flow.preprocessor, Recipe) else "",
        "Case weights": flow.case_weights or "",
        "Data": f"{size}; {len(plan.whole.analysis_rows):,} rows for training",
        "Scored on": plan.title,
        "Seed": str(contest.seed),
        "Versions": _versions([entry.spec.engine for entry in ran]),
        "Platform": f"{platform.system()} {platform.machine()}",
    }
    return {name: text for name, text in facts.items() if text}


def _versions(engines: Sequence[str]) -> str:
    found = [f"Python {platform.python_version()}"]
    for package in dict.fromkeys(["salsify", *engines, "numpy", "scipy", "pandas"]):
        for name in _DISTRIBUTIONS.get(package, (package,)):
            # A user's own engine is not named after a package.
            with suppress(metadata.PackageNotFoundError):
                found.append(f"{name} {metadata.version(name)}")
    return ", ".join(found)
