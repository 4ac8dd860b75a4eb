"""`model_table`, and the table that it makes."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from attrs import frozen

from salsify.core.arguments import check_choice, check_count, check_flag, check_level, check_number, refuse, verb
from salsify.core.errors import ArgumentError, did_you_mean, listing
from salsify.core.printing import Printable, Printout
from salsify.models.fits.fitted import Fitted
from salsify.models.fits.viewed import Cluster
from salsify.reports.model_tables import formats
from salsify.reports.model_tables.cells import (
    FIT_STATISTICS,
    STARS,
    STATISTICS,
    CoefficientColumn,
    Style,
    coefficient_columns,
    fit_statistics,
    number_text,
)
from salsify.reports.model_tables.formats import TableLayout, TableRow
from salsify.reports.model_tables.labels import Piece, Pieces
from salsify.reports.writing import write_text

MOST_DECIMALS = 15

Destination = str | os.PathLike[str] | None


@frozen(eq=False, repr=False)
class ModelTable(Printable):
    """Several fits side by side. `model_table` makes one. With a `path`, each format also writes its text there."""

    layout: TableLayout

    @verb
    def to_frame(self) -> pd.DataFrame:
        """modelsummary's frame: `part`, `term` and `statistic`, and then a column of text for each fit."""
        parts = {"estimates": self.layout.estimates, "gof": self.layout.statistics}
        rows = [[part, row.label, row.statistic, *row.cells] for part, own in parts.items() for row in own]
        return pd.DataFrame(rows, columns=["part", "term", "statistic", *self.layout.header])

    @verb
    def to_html(self, path: Destination = None) -> str:
        """An HTML table, which a word processor can open too."""
        return _written(formats.html_table(self.layout), path)

    @verb
    def to_markdown(self, path: Destination = None) -> str:
        """A Markdown pipe table."""
        return _written(formats.markdown_table(self.layout), path)

    @verb
    def to_latex(self, path: Destination = None) -> str:
        """A LaTeX table. The document needs the package booktabs."""
        return _written(formats.latex_table(self.layout), path)

    def _repr_html_(self) -> str:
        return formats.html_table(self.layout)

    def __str__(self) -> str:
        return formats.plain_table(self.layout)


def _written(text: str, path: Destination) -> str:
    if path is not None:
        write_text(text + "\n", path, "The table")
    return Printout(text)


@verb
def model_table(
    models: Fitted | Sequence[Fitted] | Mapping[str, Fitted],
    exponentiate: bool | Sequence[bool] = False,
    statistic: str | Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    conf_level: float = 0.95,
    vcov: str | Sequence[str | None] | None = None,
    cluster: Cluster = None,
    fmt: int = 3,
    stars: bool = False,
    gof_map: Sequence[str] | None = None,
    title: str | None = None,
    coef_omit: str | None = None,
) -> ModelTable:
    """The coefficients of some fits side by side, with each factor's reference level and the statistics of the fits.

    Args:
        models: Fitted models or workflows, in a dict by their headings, in a list, or one alone.
        exponentiate: Whether to show odds, rate or hazard ratios. A list has a value for each fit.
        statistic: What goes under an estimate: "conf.int", "std.error", "statistic" or "p.value", or a list of them.
            The default is the standard error, or the interval in a table with ratios.
        labels: Your own words for columns of the data, such as {"lwt": "Mother's weight"}, or for whole rows.
        conf_level: The coverage of the intervals.
        vcov: As in `tidy`. A list has a value for each fit.
        cluster: As in `tidy`, for every fit.
        fmt: The number of decimals.
        stars: Whether to mark the estimates by their p-values.
        gof_map: The columns of `glance()` to show at the foot. An empty list shows none.
        title: The caption.
        coef_omit: A regular expression for the terms to leave out, such as "Intercept".
    """
    fits = _named(models)
    ratios, vcovs = _for_each("exponentiate", exponentiate, len(fits)), _for_each("vcov", vcov, len(fits))
    for ratio in ratios:
        check_flag("exponentiate", ratio)
    statistics = _statistics(("conf.int" if any(ratios) else "std.error") if statistic is None else statistic)
    check_level("conf_level", conf_level)
    if conf_level != 0.95 and "conf.int" not in statistics:
        raise ArgumentError("`conf_level` is for intervals, and the table has none.", 'Add statistic="conf.int".')
    check_count("fmt", fmt, 0)
    check_number("fmt", fmt, 0, MOST_DECIMALS)
    check_flag("stars", stars)
    if not isinstance(title, str | None):
        raise refuse("title", title, "text")

    styles = [
        Style(ratio, statistics, conf_level, own, cluster, fmt, stars) for ratio, own in zip(ratios, vcovs, strict=True)
    ]
    header, columns, glances = [], [], []
    for (name, fitted), style in zip(fits.items(), styles, strict=True):
        for place, column in enumerate(coefficient_columns(fitted, style)):
            header.append(name if column.part is None else f"{name}: {column.part}")
            columns.append(column)
            glances.append({} if place else fit_statistics(fitted))
    estimates = _estimate_rows(columns, statistics, {} if labels is None else labels, _pattern(coef_omit))
    return ModelTable(
        TableLayout(title, header, estimates, _statistic_rows(glances, gof_map, fmt), _notes(fits, styles))
    )


def _pattern(coef_omit: str | None) -> re.Pattern[str] | None:
    try:
        return None if coef_omit is None else re.compile(coef_omit)
    except (TypeError, re.error):
        raise refuse("coef_omit", coef_omit, "a regular expression") from None


def _named(models: Any) -> dict[str, Fitted]:
    listed = [models] if isinstance(models, Fitted) else models
    if isinstance(listed, list | tuple):
        listed = {f"({number})": fitted for number, fitted in enumerate(listed, 1)}
    if not (isinstance(listed, Mapping) and listed):
        raise refuse("models", models, "a fitted model or workflow, or a dict or a list of them")
    for name, fitted in listed.items():
        if not isinstance(fitted, Fitted):
            raise refuse(f"models[{name!r}]", fitted, "a fitted model or workflow", "Call fit() first.")
        if "coef" not in fitted.extract_fit_parsnip().estimate.verbs:
            raise ArgumentError(
                f"The model {name!r} is a {fitted.abilities.name}() fit, which has no coefficients.",
                "Its avg_comparisons() are a table of effects.",
            )
    return {str(name): fitted for name, fitted in listed.items()}


def _for_each(argument: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise refuse(argument, value, f"one value, or a list of {count}, one for each fit")
    return list(value)


def _statistics(statistic: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(statistic) if isinstance(statistic, list | tuple) else (statistic,)
    for name in names:
        check_choice("statistic", name, STATISTICS)
    return tuple(dict.fromkeys(map(str, names)))


def _estimate_rows(
    columns: Sequence[CoefficientColumn],
    statistics: Sequence[str],
    labels: Mapping[str, str],
    omit: re.Pattern[str] | None,
) -> list[TableRow]:
    """A variable's rows stay together, whichever fits they come from. The intercept is first, and thresholds last."""
    if not (isinstance(labels, Mapping) and all(isinstance(text, str) for pair in labels.items() for text in pair)):
        raise refuse("labels", labels, "a dict of text by name")
    blocks: dict[frozenset[str], dict[Pieces, None]] = {}
    spelling: dict[frozenset[Any], Pieces] = {}
    for pieces in (pieces for column in columns for pieces in column.cells):
        # One fit's a:b is another's b:a.
        first = spelling.setdefault(frozenset(pieces), pieces)
        blocks.setdefault(frozenset(piece.variable for piece in pieces), {})[first] = None
    trailing = {pieces for column in columns for pieces in column.trailing}
    terms = [pieces for block in blocks.values() for pieces in block]
    terms.sort(key=lambda pieces: (pieces in trailing, pieces != (Piece("(Intercept)"),)))
    cells = [{spelling[frozenset(pieces)]: own for pieces, own in column.cells.items()} for column in columns]
    rows, known = [], set[str]()
    for pieces in terms:
        whole = [_label(pieces, {}), *(column.raw_names[pieces] for column in columns if pieces in column.raw_names)]
        known.update(whole, *(piece.names() for piece in pieces))
        if omit is not None and any(map(omit.search, whole)):
            continue
        label = next((labels[name] for name in whole if name in labels), _label(pieces, labels))
        for statistic in ("estimate", *statistics):
            if any(line := [own.get(pieces, {}).get(statistic, "") for own in cells]):
                rows.append(TableRow(label, statistic, line))
    if unknown := [name for name in labels if name not in known]:
        fix = did_you_mean(unknown[0], known) or f"They are {listing(sorted(known), most=12)}."
        raise ArgumentError(f"`labels` has {listing(unknown)}, which is no column or term of these fits.", fix)
    return rows


def _label(pieces: Pieces, labels: Mapping[str, str]) -> str:
    return f" {formats.TIMES} ".join(piece.text(labels) for piece in pieces)


def _statistic_rows(glances: Sequence[Mapping[str, float]], names: Sequence[str] | None, fmt: int) -> list[TableRow]:
    present = dict.fromkeys(name for glance in glances for name in glance)
    if not isinstance(names, list | tuple | None):
        raise refuse("gof_map", names, 'a list of columns of glance(), such as ["nobs", "AIC"]')
    for name in names or ():
        check_choice("gof_map", name, present)
    rows = []
    for name in filter(present.__contains__, FIT_STATISTICS if names is None else names):
        is_whole = all(glance.get(name, 0.0).is_integer() for glance in glances)
        label, decimals = FIT_STATISTICS.get(name, (name, 0 if is_whole else fmt))
        rows.append(TableRow(label, "", [number_text(own[name], decimals) if name in own else "" for own in glances]))
    return rows


def _notes(fits: Mapping[str, Fitted], styles: Sequence[Style]) -> list[str]:
    """What the numbers are. A note that is not true of every fit names those that it is true of."""
    named: dict[str, list[str]] = {}
    for (name, fitted), style in zip(fits.items(), styles, strict=True):
        if style.exponentiate:
            linear = fitted.linear_model(None, None, {})
            ratio = "ratio" if linear is None else linear.ratio
            kind = "Exponentiated coefficients" if ratio == "ratio" else f"{ratio.capitalize()}s"
            named.setdefault(kind, []).append(name)
        if style.cluster is not None:
            by = listing([style.cluster] if isinstance(style.cluster, str) else style.cluster, quote=False)
            named.setdefault(f"Errors clustered by {by}", []).append(name)
        elif style.vcov is not None:
            named.setdefault(f"Robust {style.vcov} errors", []).append(name)
    notes = [
        f"{note}." if len(names) == len(fits) else f"{note} in {listing(names, quote=False)}."
        for note, names in named.items()
    ]
    style, level = styles[0], f"{100 * styles[0].conf_level:g}% "
    if shown := [(level if name == "conf.int" else "") + STATISTICS[name] for name in style.statistics]:
        notes.append(f"{listing(shown, quote=False).capitalize()}.")
    lines = [" ".join(notes)] if notes else []
    if style.stars:
        lines.append(", ".join(f"{marks} p < {limit}" for marks, limit in reversed(STARS.items())))
    return lines
