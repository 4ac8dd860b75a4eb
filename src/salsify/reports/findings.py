"""All that a comparison keeps of its runs: small tables, and no model or prediction."""

import math
import platform
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from itertools import combinations

import pandas as pd
from attrs import evolve, field, frozen

from salsify.core.errors import counted, warn
from salsify.models.spec import ModelFit
from salsify.recipes.recipe import Recipe
from salsify.reports.agreement import DIGITS_TO_AGREE, Pair, compare_coefficients, compare_predictions, typical_gap
from salsify.reports.coefficients import REFERENCE, spreads_of
from salsify.reports.contenders import changed_arguments
from salsify.reports.dependence import dependence_of
from salsify.reports.entries import Entry, text_of
from salsify.reports.plan import Plan
from salsify.reports.points import calibration_of, points_of
from salsify.reports.ranking import Ranking, ranking_of
from salsify.reports.scores import scores_table
from salsify.reports.trials import WHOLE, Contest, EngineRun
from salsify.scoring.metric import Metric
from salsify.tuning.records import Note, RunLog, noting

_DISTRIBUTIONS = {"sklearn": ("scikit-learn",), "xgboost": ("xgboost", "xgboost-cpu")}


@frozen(eq=False, slots=False)
class Findings:
    """What the report is written from.

    Attributes:
        points: By engine, its predictions as they are drawn.
        split_names: By task number.
        overlap: The held-out rows over the training rows of a resample.
        facts: What another run would need to know.
        calibration: Of different models, each one's bins. `ranking` and `effects` are also for them alone.
    """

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
    metrics: tuple[Metric, ...]
    overlap: float
    ranking: Ranking | None = None
    calibration: pd.DataFrame = field(factory=pd.DataFrame)
    effects: pd.DataFrame = field(factory=pd.DataFrame)
    title: str | None = None
    note: str | None = None

    @cached_property
    def has_different_models(self) -> bool:
        first, *others = self.ran.values()
        return any(changed_arguments(first.spec, other.spec) for other in others)

    @property
    def contender(self) -> str:
        """What the report calls the things that it compares."""
        return "model" if self.has_different_models else "engine"

    @property
    def heading(self) -> str:
        return self.title or f"{self.contender.capitalize()} comparison"

    @property
    def paragraphs(self) -> list[str]:
        """Those of the note, which blank lines part."""
        return [" ".join(part.split()) for part in re.split(r"\n\s*\n", self.note or "") if part.strip()]

    @property
    def is_over_time(self) -> bool:
        """Whether some metric was scored at several times."""
        return ".eval_time" in self.scores and self.scores[".eval_time"].nunique() > 1

    @cached_property
    def variances(self) -> "pd.Index[str]":
        """The terms that are a mixed model's standard deviations and correlations."""
        tables = [table for table in self.coefficients.values() if "effect" in table]
        terms = [str(term) for table in tables for term in table.index[table["effect"] == "ran_pars"]]
        return pd.Index(list(dict.fromkeys(terms)))

    def calibration_errors(self) -> pd.DataFrame:
        """By model, the mean `error` of its bins, and their `bias`: predicted less observed."""
        if (bins := self.calibration).empty:
            return pd.DataFrame(columns=["error", "bias"])
        gaps = (bins["predicted"] - bins["observed"]) * bins["share"] / bins["level"].nunique()
        return pd.DataFrame({"error": gaps.abs(), "bias": gaps}).groupby(bins["model"], sort=False).sum()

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
        terms = terms.drop(self.variances)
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
    runs: dict[str, dict[int, EngineRun]] = {label: {} for label in labels}
    for split, place, run in record.extracts:
        runs[labels[place]][split] = run
    entries = tuple(
        Entry.of(label, spec, [n for n in dict.fromkeys(record.notes) if place in n.candidates], runs[label])
        for place, (label, spec) in enumerate(zip(labels, contest.specs, strict=True))
    )
    ran = [entry for entry in entries if entry.ran]
    fits = {entry.label: fitted for entry in ran if (fitted := runs[entry.label][WHOLE].fitted) is not None}
    tables = {entry.label: entry.coefficients for entry in ran if entry.coefficients is not None}
    spreads = spreads_of(fits[next(iter(tables))].model) if tables else {}
    scored = {label: {s: run for s, run in runs[label].items() if s in plan.scored} for label in fits}
    held_out = {label: [run.observations for run in own.values()] for label, own in scored.items() if own}
    pairs = [_pair_of(first, second, scored, spreads) for first, second in combinations(ran, 2)]
    if reference is not None:
        pairs += [compare_coefficients((label, REFERENCE), own, reference, spreads) for label, own in tables.items()]
    found = Findings(
        entries,
        reference,
        tuple(pairs),
        scores_table([score for score in record.scores if labels[score.candidate] in fits], labels, plan),
        {label: points_of(splits) for label, splits in held_out.items()},
        spreads,
        plan.scored_on,
        ("all training rows", *(split.id for split in plan.resamples)),
        _facts(ran, contest, plan, fits[ran[0].label].model),
        complete,
        contest.scoring.metrics,
        plan.overlap,
    )
    if not found.has_different_models:
        return found
    if plan.scored_on != "training":
        found = evolve(found, calibration=calibration_of(held_out))
    # A user's metric or step may refuse other rows than it has seen. The comparison then goes without this part.
    notes: list[Note] = []
    with noting(notes, WHOLE, (), "ranking"):
        found = evolve(found, ranking=ranking_of(scored, contest.scoring.metrics[0], plan))
    with noting(notes, WHOLE, (), "effects"):
        found = evolve(found, effects=dependence_of(fits, contest.scoring.options))
    for note in notes:
        if note.type == "error":
            warn(f"The comparison has no {note.location}. {text_of(note)}")
    return found


def _pair_of(
    first: Entry, second: Entry, scored: Mapping[str, Mapping[int, EngineRun]], spreads: Mapping[str, float]
) -> Pair:
    ours, theirs = scored[first.label], scored[second.label]
    splits = {number: (ours[number].observations, theirs[number].observations) for number in ours if number in theirs}
    pair = Pair(first.label, second.label)
    if (left := first.compared) is not None and (right := second.compared) is not None:
        pair = compare_coefficients((first.label, second.label), left, right, spreads)
    gap, same_class = compare_predictions(list(splits.values()))
    apart = [n for n, both in splits.items() if (compare_predictions([both])[0].digits or 0) < DIGITS_TO_AGREE]
    own_errors = [entry.own_errors for entry in (first, second) if entry.own_errors is not None]
    has_two_sources = len(own_errors) == 1 and pair.errors.digits is not None
    return evolve(
        pair,
        predictions=gap,
        same_class=same_class,
        splits_apart=frozenset(apart),
        typical_gap=typical_gap(*splits[min(splits)]) if splits else math.nan,
        errors_count=not (has_two_sources and own_errors[0].method),
        independent_estimates=first.spec.engine != second.spec.engine and first.is_unaided and second.is_unaided,
        independent_errors=has_two_sources,
    )


def _facts(ran: Sequence[Entry], contest: Contest, plan: Plan, model: ModelFit) -> dict[str, str]:
    flow, size = (
        contest.workflow,
        f"{counted(len(plan.whole.data), 'row')}, {counted(plan.whole.data.shape[1], 'column')}",
    )
    n_training = len(plan.whole.analysis_rows)
    facts = {
        "Model": ", ".join(dict.fromkeys(entry.spec.title for entry in ran)),
        "Formula": model.training.label,
        "Recipe": str(flow.preprocessor) if isinstance(flow.preprocessor, Recipe) else "",
        "Case weights": flow.case_weights or "",
        "Data": size if n_training == len(plan.whole.data) else f"{size}; {n_training:,} rows for training",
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
