"""What a comparison of different models leads with: the best, whether its lead is real, and how each behaves."""

import math
from collections.abc import Iterator

from salsify.core.errors import counted, listing
from salsify.reports.dependence import FLAT, largest_changes
from salsify.reports.entries import names_of
from salsify.reports.findings import Findings
from salsify.reports.phrases import number
from salsify.reports.ranking import Ranking
from salsify.reports.scores import is_level
from salsify.tuning.selection import badness


def model_sentences(found: Findings) -> Iterator[str]:
    """The headline, and then the details."""
    if found.ranking is not None:
        yield from _ranked(found, found.ranking)
        yield from _calibration(found)
    elif found.scored_on == "training":
        yield "These are different models, and their training rows cannot say which predicts best."
        yield "A flexible model fits those rows best whatever it is worth. Give a split or resamples as `data`."
    else:
        yield f"These are different models, and too few have a value of {found.metrics[0].name} to be ranked."
    yield from _effects(found)


def _ranked(found: Findings, ranking: Ranking) -> Iterator[str]:
    rows = ranking.table.to_dict("index")
    ranked = [found.ran[str(label)] for label in rows]
    equals = [
        entry for entry in found.ran.values() if entry is ranked[0] or (entry in ranked and is_level(rows[entry.label]))
    ]
    best, others = names_of(equals), _other_winners(found, {entry.label for entry in equals})
    if not (rivals := [entry for entry in ranked if entry not in equals]):
        yield f"{best} have the same {ranking.metric}."
        yield from others
        return
    close = [entry for entry in rivals if not rows[entry.label]["is_worse"]]
    ending = "s" if len(equals) == 1 else ""
    if close:
        yield f"{best} score{ending} best, but the gap to {names_of(close)} could be chance."
    else:
        yield f"{best} predict{ending} best, and the gap is real."
    row = rows[rivals[0].label]
    low, high = sorted(math.copysign(1, row["diff"]) * row[end] for end in ("conf.low", "conf.high"))
    interval = f", with a 95% interval from {number(low, 2)} to {number(high, 2)}" if low <= high else ""
    sentences = [
        f"The {ranking.metric} of {best} is {number(rows[ranked[0].label]['mean'])}, against {number(row['mean'])} "
        f"for {names_of(rivals[:1])}: a lead of {number(abs(row['diff']), 2)}{interval}."
    ]
    if close and (beaten := [entry for entry in rivals if entry not in close]):
        sentences.append(f"It is clearly ahead of {names_of(beaten)}.")
    if ranking.n_left_out:
        sentences.append(f"This leaves out {counted(ranking.n_left_out, 'held-out row')} that not all can predict.")
    yield " ".join([*sentences, *others])


def _other_winners(found: Findings, best: set[str]) -> Iterator[str]:
    winners: dict[str, list[str]] = {}
    for metric in found.metrics[1:]:
        scores = found.scores[found.scores[".metric"] == metric.name]
        values = badness(scores.groupby("engine", sort=False)[".estimate"].mean(), metric).dropna()
        if len(values) and best.isdisjoint(values.index[values == values.min()]):
            winners.setdefault(str(values.idxmin()), []).append(metric.name)
    for label, names in winners.items():
        yield f"By {listing(names, quote=False)}, {names_of([found.ran[label]])} scores best."


def _calibration(found: Findings) -> Iterator[str]:
    if len(errors := found.calibration_errors()["error"].sort_values(kind="stable")) > 1:
        sizes = (f"{number(error, 2)} for {names_of([found.ran[str(label)]])}" for label, error in errors.items())
        yield f"In calibration, predictions are off on average by {listing(sizes, quote=False)}."


def _effects(found: Findings) -> Iterator[str]:
    if found.effects.empty:
        return
    changes = largest_changes(found.effects)
    least = FLAT * changes.abs().max(axis=1)
    is_split = (changes.max(axis=1) > least) & (changes.min(axis=1) < -least)
    predictors = changes.index.get_level_values(0)
    main, disputed = (listing(names.unique(), quote=False) for names in (predictors, predictors[is_split]))
    dispute = f" They disagree on the direction of {disputed}." if disputed else ""
    yield f"The models' predictions depend most on {main}.{dispute}"
