"""The report's tables as text, which the terminal, Markdown and the page each lay out in their own way."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from salsify.core.errors import counted
from salsify.reports.agreement import DIGITS_TO_AGREE
from salsify.reports.coefficients import REFERENCE
from salsify.reports.contenders import changed_arguments
from salsify.reports.dependence import largest_changes
from salsify.reports.entries import text_of
from salsify.reports.findings import Findings
from salsify.reports.phrases import ABSENT, duration, number, percent
from salsify.reports.scores import is_level, summarised
from salsify.tuning.records import figure_names

MOST_NOTES = 20
# By whether the estimates are independent, and whether the standard errors are.
_INDEPENDENT = {
    (True, True): "estimates, errors",
    (True, False): "estimates",
    (False, True): "errors",
    (False, False): "nothing",
}


class Section(NamedTuple):
    """The first `left` columns are words. `flagged` numbers the rows where the engines differ."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    flagged: frozenset[int] = frozenset()


def sections_of(found: Findings, most_terms: int) -> list[Section]:
    estimates = [_agreement(found), *_coefficients(found, most_terms), *_smooths(found)]
    scores = [_metrics(found), *_over_time(found)]
    if found.has_different_models:
        sections = [*_ranking(found), *_calibration(found), *_effects(found), *scores, *estimates]
    else:
        sections = [*estimates, *scores]
    sections += [_times(found), _notes(found)]
    return [_without_empty_columns(section) for section in sections if section.rows]


def _without_empty_columns(section: Section) -> Section:
    columns = [
        column
        for place, column in enumerate(zip(section.header, *section.rows, strict=True))
        if place < section.left or set(column[1:]) - {ABSENT, ""}
    ]
    header, *rows = zip(*columns, strict=True)
    return section._replace(header=header, rows=rows)


def _agreement(found: Findings) -> Section:
    """Different models are not meant to agree, so they are left out."""
    pairs = [
        pair
        for pair in found.pairs
        if pair.second == REFERENCE or not changed_arguments(found.ran[pair.first].spec, found.ran[pair.second].spec)
    ]
    rows = [
        [
            f"{pair.first} and {pair.second}",
            "agree" if pair.agree else "differ",
            _INDEPENDENT[pair.independent_estimates, pair.independent_errors],
            ABSENT if pair.digits is None else str(pair.digits),
            number(pair.coefficients.largest, 2),
            number(pair.errors.largest, 2) if pair.independent_errors else ABSENT,
            number(pair.predictions.largest, 2),
            percent(pair.same_class),
        ]
        for pair in pairs
    ]
    return Section(
        "Agreement",
        f"The largest gap within each pair. Engines agree if they share at least {DIGITS_TO_AGREE} digits throughout."
        + ("" if found.reference is None else " A reference is allowed its rounding."),
        ["pair", "result", "independent", "digits", "coefficients", "std. errors", "predictions", "same class"],
        rows,
        3,
        frozenset(place for place, pair in enumerate(pairs) if not pair.agree),
    )


def _by_engine(title: str, caption: str, table: pd.DataFrame, digits: int, apart: Collection[str] = ()) -> Section:
    rows = [
        [name, *(number(value, digits) for value in row)]
        for name, row in zip(table.index, table.to_numpy(), strict=True)
    ]
    flagged = frozenset(place for place, name in enumerate(table.index) if name in apart)
    return Section(title, caption, [str(table.index.name or "term"), *table.columns], rows, flagged=flagged)


def _coefficients(found: Findings, most: int) -> Iterator[Section]:
    if not found.coefficients:
        return
    table, total = found.wide(), len(found.wide()) - len(found.variances)
    apart = {term for pair in found.pairs for term in (*pair.apart, *pair.unshared)}
    digits, apart = (4, set()) if found.has_different_models else (7, apart)
    caption = f"{counted(total, 'term')}, from a fit to all the training rows."
    if total > most:
        caption += f" These are the {most:,} with the widest gaps or largest effects; tidy() has all."
    yield _by_engine("Coefficients", caption, table.loc[found.most_telling(most)], digits, apart)
    caption = "The random effects' variances, as standard deviations (sd) and correlations (cor), by group."
    yield _by_engine("Variances", caption, table.loc[found.variances[:most]], digits, apart)


def _smooths(found: Findings) -> Iterator[Section]:
    if edf := {label: entry.smooths.edf for label, entry in found.ran.items() if entry.smooths is not None}:
        caption = "Each smooth's effective degrees of freedom. A straight line has 1."
        yield _by_engine("Smooths", caption, pd.concat(edf, axis=1, sort=False).rename_axis("smooth"), 5)


def _interval(low: float, high: float) -> str:
    return f"{number(low, 2)} to {number(high, 2)}" if low <= high else ABSENT


def _scored_on(found: Findings) -> str:
    if found.scored_on == "training":
        return f"These are training-set figures, so they flatter every {found.contender}."
    return f"Scored on {found.facts['Scored on']}."


def _metrics(found: Findings) -> Section:
    """Engines that score as the baseline does share its row."""
    table, rows = summarised(found.scores, found.baseline, 0.95, found.overlap), []
    table = table.assign(figure=figure_names(table))
    table = table[table[".eval_time"].isna()] if found.is_over_time else table
    for name, part in table.groupby("figure", sort=False):
        records = part.to_dict("records")
        level = [row["engine"] for row in records if row["engine"] == found.baseline or is_level(row)]
        for row in records:
            own = [number(row["mean"], 5), number(row["std_err"], 2)]
            if row["engine"] not in level:
                change = [number(row["diff"], 2), _interval(row["conf.low"], row["conf.high"])]
                rows.append([str(name), row["engine"], *own, *change])
            elif row["engine"] == level[0]:
                rows.append([str(name), "all" if 1 < len(level) == len(found.ran) else ", ".join(level), *own, "", ""])
    caption, is_resampled = _scored_on(found), found.n_resamples > 1
    if any(row[-1] for row in rows):
        paired = ", paired by resample, and their intervals allow for shared training rows" if is_resampled else ""
        caption += f" Differences are from {found.baseline}{paired}."
    header = ["metric", found.contender, "mean" if is_resampled else "value", "std. error", "difference"]
    return Section("Metrics", caption, [*header, "95% interval"], rows, 2)


def _over_time(found: Findings) -> Iterator[Section]:
    if found.is_over_time:
        timed = found.scores.dropna(subset=".eval_time").reset_index()
        table = timed.assign(metric=figure_names(timed)).pivot_table(".estimate", "metric", "engine", sort=False)
        yield _by_engine("Scores over time", f"The mean at each evaluation time. {_scored_on(found)}", table, 4)


def _ranking(found: Findings) -> Iterator[Section]:
    if (ranking := found.ranking) is None:
        return
    rows = []
    for label, row in ranking.table.to_dict("index").items():
        result = "worse" if row["is_worse"] else "unclear"
        change = [number(row["diff"], 2), _interval(row["conf.low"], row["conf.high"])]
        result, change = ("best", ["", ""]) if is_level(row) else (result, change)
        rows.append([str(label), result, number(row["mean"]), *change])
    method = "allow for the training rows that resamples share"
    if ranking.n_splits == 1:
        method = "come from a jackknife of the held-out rows, so they are about these fits and not about others"
    averaged = f" {ranking.metric} is averaged over its times." if found.is_over_time else ""
    caption = f"{_scored_on(found)}{averaged} The intervals hold together at 95%, and {method}."
    yield Section("Ranking", caption, ["model", "result", ranking.metric, "from the best", "interval"], rows, 2)


def _calibration(found: Findings) -> Iterator[Section]:
    caption = (
        "The held-out predictions are cut into tenths. The error is the mean distance between a tenth's prediction and "
        "what was observed, and has noise in it even for a perfect model. The bias is predicted less observed."
    )
    table = found.calibration_errors().rename_axis("model")
    # Over all the classes, the probabilities add up to what was observed.
    is_one_level = len(table) and found.calibration["level"].nunique() == 1
    if not is_one_level:
        table, caption = table[["error"]], caption.removesuffix(" The bias is predicted less observed.")
    yield _by_engine("Calibration", caption, table, 2)


def _effects(found: Findings) -> Iterator[Section]:
    if found.effects.empty:
        return
    changes, levels = largest_changes(found.effects), found.effects["level"].unique()
    rows = [
        [f"{name} ({level})" if len(levels) > 1 else name, f"{start} to {end}", *(number(value, 3) for value in row)]
        for (name, level, start, end), row in zip(changes.index, changes.to_numpy(), strict=True)
    ]
    caption = (
        f"How far each model's mean {found.effects['what'].iloc[0]} moves when one predictor changes and the "
        "others stay as they are. This describes the models, and is no proof of cause."
    )
    yield Section("Effects", caption, ["predictor", "change", *changes.columns], rows, 2)


def _times(found: Findings) -> Section:
    return Section(
        "Times",
        "On the prepared training rows, after a warm-up."
        if found.scored_on in ("training", "assessment")
        else f"Fitting the prepared training rows and predicting the {found.scored_on} rows, after a warm-up.",
        [found.contender, "status", "fit", "predict"],
        [[e.label, e.status, duration(e.fit_seconds), duration(e.predict_seconds)] for e in found.entries],
        2,
        frozenset(place for place, entry in enumerate(found.entries) if entry.status != "ok"),
    )


def _notes(found: Findings) -> Section:
    """Each message once, with those that gave it."""
    engines: dict[str, dict[str, None]] = {}
    for entry in found.entries:
        for note in sorted(entry.notes, key=lambda note: note.split):
            engines.setdefault(text_of(note), {})[entry.label] = None
    rows = [[", ".join(labels), text] for text, labels in engines.items()]
    more = f" collect_notes() has {len(rows) - MOST_NOTES:,} more." if len(rows) > MOST_NOTES else ""
    return Section(
        "Notes", f"The errors and warnings of the fits.{more}", [found.contender, "note"], rows[:MOST_NOTES], 2
    )
