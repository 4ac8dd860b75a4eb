"""The report for a terminal, and as Markdown."""

import html
import re
import textwrap

from salsify.core.printing import heading, text_table
from salsify.reports.findings import Findings
from salsify.reports.tables import Section, sections_of
from salsify.reports.verdict import verdict_of

PRINTED_TERMS = 20
MOST_TERMS = 1_000
WIDTH = 100

# An underscore inside a word is plain text, and so is a dot, unless it makes a link.
_MARKUP = re.compile(r"[\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)")


def plain_text(found: Findings) -> str:
    verdict = verdict_of(found)
    parts = [heading(found.title)] if found.title else []
    parts += [textwrap.fill(paragraph, WIDTH) for paragraph in found.paragraphs]
    parts.append("\n".join(textwrap.fill(line, WIDTH) for line in (verdict.headline, *verdict.details)))
    for section in sections_of(found, PRINTED_TERMS):
        table = text_table(section.header, section.rows, left=section.left)
        if section.title == "Notes":
            table = "\n".join(textwrap.fill(": ".join(row), WIDTH, subsequent_indent="  ") for row in section.rows)
        parts.append(f"{heading(section.title)}\n{textwrap.fill(section.caption, WIDTH)}\n\n{table}")
    return "\n\n".join(parts)


def markdown(found: Findings) -> str:
    verdict = verdict_of(found)
    parts = [f"# {_escaped(found.heading)}", *map(_paragraph, found.paragraphs)]
    parts += [f"**{_escaped(verdict.headline)}**", *map(_paragraph, verdict.details)]
    for section in sections_of(found, MOST_TERMS):
        parts += [f"## {section.title}", _escaped(section.caption), _table(section)]
    parts.append("## Library calls")
    for entry in found.ran.values():
        parts += [f"### {_escaped(entry.label)}", _fenced(entry.call)]
    parts += ["## This run", "\n".join(f"- {n}: {_escaped(t)}" for n, t in found.facts.items() if "\n" not in t)]
    parts += [_fenced(text) for text in found.facts.values() if "\n" in text]
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))


def _paragraph(text: str) -> str:
    """One that starts with a label such as `1.` or `-` must not become a list."""
    return re.sub(r"^(\d*)([-+.)] )", r"\1\\\2", _escaped(text))


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}text\n{code}\n{fence}"


def _table(section: Section) -> str:
    header, *rows = ([_escaped(cell) for cell in row] for row in (section.header, *section.rows))
    rule = ["---" if place < section.left else "---:" for place in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
