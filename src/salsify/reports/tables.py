"""The report's tables as text, which the terminal, Markdown and the page each lay out in their own way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from salsify.core.errors import counted
from salsify.reports.agreement import DIGITS_TO_AGREE
from salsify.reports.entries import text_of
from salsify.reports.findings import Findings
from salsify.reports.phrases import ABSENT, duration, number, percent
from salsify.reports.scores import summarised
from salsify.tuning.records import figure_names

MOST_NOTES = 20


class Section(NamedTuple):
    """The first `left` columns are words. `flagged` numbers the rows where the engines differ."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    flagged: frozenset[int] = frozenset()


def sections_of(found: Findings, most_terms: int) -> list[Section]:
    sections = (_agreement(found), *_coefficients(found, most_terms), _metrics(found), _times(found), _notes(found))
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
    rows = [
        [
            f"{pair.first} and {pair.second}",
            "agree" if pair.agree else "differ",
            ABSENT if pair.digits is None else str(pair.digits),
            *(number(gap.largest, 2) for gap in (pair.coefficients, pair.errors, pair.predictions)),
            percent(pair.same_class),
        ]
        for pair in found.pairs
    ]
    return Section(
        "Agreement",
        f"The largest gap within each pair. Engines agree if they share at least {DIGITS_TO_AGREE} digits throughout."
        + ("" if found.reference is None else " A reference is allowed its rounding."),
        ["pair", "result", "digits", "coefficients", "std. errors", "predictions", "same class"],
        rows,
        2,
        frozenset(place for place, pair in enumerate(found.pairs) if not pair.agree),
    )


def _coefficients(found: Findings, most: int) -> Iterator[Section]:
    if not found.coefficients:
        return
    terms, total = found.most_telling(most), len(found.wide())
    apart = {term for pair in found.pairs for term in (*pair.apart, *pair.unshared)}
    cut = f" These are the {most:,} with the widest gaps or largest effects; tidy() has all."
    table = found.wide().loc[terms]
    yield Section(
        "Coefficients",
        f"{counted(total, 'term')}, from a fit to all the training rows." + cut * (total > most),
        ["term", *table.columns],
        [[term, *(number(value, 7) for value in row)] for term, row in zip(terms, table.to_numpy(), strict=True)],
        flagged=frozenset(place for place, term in enumerate(terms) if term in apart),
    )


def _metrics(found: Findings) -> Section:
    table = summarised(found.scores, found.baseline, 0.95)
    table = table.assign(**{".metric": figure_names(table)})
    table = table.sort_values(".metric", key=lambda names: names.factorize()[0], kind="stable")
    rows = []
    for row in table.to_dict("records"):
        # Differences at the size of rounding error are no news.
        diff, low, high = (
            0.0 if abs(row[n]) < 1e-9 * abs(row["mean"]) else row[n] for n in ("diff", "conf.low", "conf.high")
        )
        change = [number(diff, 2), f"{number(low, 2)} to {number(high, 2)}" if low <= high else ABSENT]
        own = [row[".metric"], row["engine"], number(row["mean"], 5), number(row["std_err"], 2)]
        rows.append(own + (["", ""] if row["engine"] == found.baseline else change))
    caption = f"Scored on {found.facts['Scored on']}."
    if found.scored_on == "training":
        caption = "These are training-set figures, so they flatter every engine."
    if table["engine"].nunique() > 1:
        caption += f" Differences are from {found.baseline}{', paired by resample' if found.n_resamples > 1 else ''}."
    header = [
        "metric",
        "engine",
        "mean" if found.n_resamples > 1 else "value",
        "std. error",
        "difference",
        "95% interval",
    ]
    return Section("Metrics", caption, header, rows, 2)


def _times(found: Findings) -> Section:
    return Section(
        "Times",
        "On the prepared training rows, after a warm-up."
        if found.scored_on in ("training", "assessment")
        else f"Fitting the prepared training rows and predicting the {found.scored_on} rows, after a warm-up.",
        ["engine", "status", "fit", "predict"],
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
    return Section("Notes", f"The errors and warnings of the fits.{more}", ["engine", "note"], rows[:MOST_NOTES], 2)
