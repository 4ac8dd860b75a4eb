"""A model table as plain text, HTML, Markdown and LaTeX. The user's text is escaped for each."""

import html
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from salsify.core.printing import text_table

TIMES = "\N{MULTIPLICATION SIGN}"

_MARKDOWN = {symbol: f"\\{symbol}" for symbol in "\\`*_[]|#$~^@!{}"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LATEX = {symbol: f"\\{symbol}" for symbol in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    TIMES: r"$\times$",
}


class TableRow(NamedTuple):
    """`statistic` is "estimate" or what is shown under one, and empty at the foot."""

    label: str
    statistic: str
    cells: Sequence[str]


class TableLayout(NamedTuple):
    title: str | None
    header: Sequence[str]
    estimates: Sequence[TableRow]
    statistics: Sequence[TableRow]
    notes: Sequence[str]

    def lines(self, text: Callable[[str], str], number: Callable[[str], str]) -> list[list[list[str]]]:
        """The header, the estimates and the foot as rows of cells, with the user's text and our numbers escaped."""
        header = [["", *(text(name) for name in self.header)]]
        return [header] + [
            [[text(row.label) if row.statistic in ("estimate", "") else "", *map(number, row.cells)] for row in rows]
            for rows in (self.estimates, self.statistics)
        ]


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def plain_table(layout: TableLayout) -> str:
    (header,), estimates, statistics = layout.lines(_one_line, str)
    top, *rows = text_table(header, [*estimates, *statistics]).split("\n")
    rule = "─" * max(map(len, [top, *rows]))
    foot = [*rows[len(estimates) :], rule] if statistics else []
    title = [_one_line(layout.title)] if layout.title else []
    return "\n".join([*title, top, rule, *rows[: len(estimates)], rule, *foot, *map(_one_line, layout.notes)])


def html_table(layout: TableLayout) -> str:
    """It is all ASCII, so it reads the same in a file that declares no encoding."""
    header, estimates, statistics = layout.lines(html.escape, html.escape)

    def section(name: str, rows: list[list[str]], tag: str) -> list[str]:
        lines = [f'<{name} style="border-bottom: 1px solid">']
        for label, *cells in rows:
            numbers = "".join(f'<{tag} style="text-align: center; padding: 0 0.6em">{cell}</{tag}>' for cell in cells)
            lines.append(f'<tr><{tag} style="text-align: left">{label}</{tag}>{numbers}</tr>')
        return [*lines, f"</{name}>"] if rows else []

    lines = ['<table style="border-collapse: collapse; border-top: 1px solid">']
    if layout.title:
        lines.append(f"<caption>{html.escape(layout.title)}</caption>")
    lines += [*section("thead", header, "th"), *section("tbody", estimates, "td"), *section("tbody", statistics, "td")]
    if layout.notes:
        notes = "<br>".join(map(html.escape, layout.notes))
        lines.append(f'<tfoot><tr><td colspan="{len(header[0])}" style="text-align: left">{notes}</td></tr></tfoot>')
    return "\n".join([*lines, "</table>"]).encode("ascii", "xmlcharrefreplace").decode()


def _markdown(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_MARKDOWN))


def markdown_table(layout: TableLayout) -> str:
    (header,), estimates, statistics = layout.lines(_markdown, lambda cell: cell.replace("*", r"\*"))
    rows = [header, *estimates, *statistics]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, [":" + "-" * (widths[0] - 1), *(f":{'-' * (width - 2)}:" for width in widths[1:])])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    title = [f"Table: {_markdown(layout.title)}"] if layout.title else []
    # A note that starts with a plus would be read as a list.
    notes = [re.sub(r"^\+", r"\\+", _markdown(note)) for note in layout.notes]
    return "\n\n".join([*title, "\n".join(lines), *notes])


def _latex(text: str) -> str:
    escaped = _one_line(text).translate(str.maketrans(_LATEX))
    # After the \\ that ends a row, a bracket or a star would be read as an argument of it.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped


def _latex_number(cell: str) -> str:
    return re.sub(r"(?<!\de)-", "$-$", cell).replace("<", "$<$")


def latex_table(layout: TableLayout) -> str:
    sections, width = [rows for rows in layout.lines(_latex, _latex_number) if rows], len(layout.header)
    body = "\n\\midrule\n".join("\n".join(" & ".join(row) + r" \\" for row in rows) for rows in sections)
    notes = [rf"\multicolumn{{{width + 1}}}{{l}}{{\footnotesize {_latex(note)}}} \\" for note in layout.notes]
    caption = [rf"\caption{{{_latex(layout.title)}}}"] if layout.title else []
    tabular = [rf"\begin{{tabular}}{{l{'c' * width}}}", r"\toprule", body, r"\bottomrule", *notes, r"\end{tabular}"]
    return "\n".join([r"\begin{table}", r"\centering", *caption, *tabular, r"\end{table}"])
