"""The report as one HTML file, which asks the network for nothing."""

import base64
import io
from typing import NamedTuple

from salsify.core.quiet import quietly
from salsify.reports.drawings import Drawing, drawings_of
from salsify.reports.findings import Findings
from salsify.reports.tables import sections_of
from salsify.reports.text import MOST_TERMS
from salsify.reports.verdict import verdict_of

RASTER_DPI = 130


class Figure(NamedTuple):
    section: str
    caption: str
    source: str


def page(found: Findings) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("salsify.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = sections_of(found, MOST_TERMS)
    drawings = [each for each in drawings_of(found).values() if each.section in {section.title for section in sections}]
    return templates.get_template("report.html").render(
        heading=found.heading,
        paragraphs=found.paragraphs,
        verdict=verdict_of(found),
        sections=sections,
        figures=[_figure(drawing, found) for drawing in drawings],
        entries=found.ran.values(),
        facts=found.facts,
    )


def _figure(drawing: Drawing, found: Findings) -> Figure:
    """Text is left as text for the browser to draw, which has fonts for scripts that matplotlib lacks."""
    from plotnine import theme

    svg, plot = io.BytesIO(), drawing.draw(found) + theme(svg_usefonts=True)
    with quietly():
        plot.save(svg, format="svg", dpi=RASTER_DPI, verbose=False, metadata={"Date": None})
    return Figure(
        drawing.section, drawing.caption, f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    )
