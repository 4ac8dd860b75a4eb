"""A MkDocs hook that runs each Python block of a page, in order, and puts its results under it.

As at a prompt, an expression on a line of its own shows its value: a table, a printout or a plot. Printed text and
warnings are shown too. A block that raises fails the build.
"""

import ast
import contextlib
import html
import io
import re
import tempfile
import warnings

import matplotlib
import pandas as pd
from mkdocs.structure.files import File
from plotnine import ggplot
from plotnine.composition import Compose

from salsify.core.results import as_results

BLOCK = re.compile(r"^```python\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
# A search should find the prose, and not the numbers in a table.
UNSEARCHED = "<div data-search-exclude>{}</div>"
MOST_ROWS = 16
# A plot has more pixels than its width on the page, so that it is sharp on a dense screen.
DPI, PAGE_DPI = 150, 85

matplotlib.use("agg")


class Page:
    """One page's variables, and the results that wait to be put into its HTML."""

    def __init__(self, page, files, config):
        self.page, self.files, self.config = page, files, config
        self.scope, self.results, self.n_plots = {"__name__": "__main__"}, [], 0

    def with_results(self, block):
        statements = ast.parse(block[1]).body
        self.results.append("".join(part for statement in statements for part in self.run(statement)))
        return f"{block[0]}\n<!-- result {len(self.results) - 1} -->\n"

    def run(self, statement):
        printed, name, value = io.StringIO(), self.page.file.src_uri, None
        with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True, action="always") as caught:
            if isinstance(statement, ast.Expr):
                value = eval(compile(ast.Expression(statement.value), name, "eval"), self.scope)
            else:
                exec(compile(ast.Module([statement], []), name, "exec"), self.scope)
        for warning in caught:
            yield text(f"{warning.category.__name__}: {warning.message}", "output warning")
        if printed.getvalue().strip():
            yield text(printed.getvalue())
        if value is not None:
            yield self.shown(value, ast.unparse(statement))

    def shown(self, value, code):
        if isinstance(value, ggplot | Compose):
            return self.plot(value, code)
        if isinstance(value, float):
            return text(f"{value:.4g}")
        if isinstance(value, pd.DataFrame):
            with pd.option_context("display.max_rows", MOST_ROWS, "display.min_rows", 6):
                return f'<div class="output">{as_results(value)._repr_html_()}</div>'
        rich = value._repr_html_() if hasattr(value, "_repr_html_") else ""
        if "<table" not in rich:
            return text(repr(value))
        # The theme restyles every table that has no class.
        rich = rich.replace("<table", '<table class="own-style"')
        return f'<div class="output">{rich}</div>'

    def plot(self, plot, code):
        self.n_plots += 1
        image, uri = io.BytesIO(), f"plots/{self.page.file.src_uri.removesuffix('.md')}-{self.n_plots}.png"
        figure = plot.draw()
        figure.savefig(image, format="png", dpi=DPI)
        matplotlib.pyplot.close("all")
        self.files.append(file := File.generated(self.config, uri, content=image.getvalue()))
        source, width = file.url_relative_to(self.page.file), round(figure.get_figwidth() * PAGE_DPI)
        return f'<p class="output"><img src="{source}" width="{width}" alt="The plot of {html.escape(code)}"></p>'


def text(content, classes="output"):
    return f'<pre class="{classes}">{html.escape(content.rstrip())}</pre>'


_RESULTS = {}


def on_page_markdown(markdown, page, files, config):
    running = Page(page, files, config)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        markdown = BLOCK.sub(running.with_results, markdown)
    _RESULTS[page.file.src_uri] = running.results
    return markdown


def on_page_content(content, page, **_):
    results = _RESULTS.pop(page.file.src_uri)
    return re.sub(r"<!-- result (\d+) -->", lambda found: UNSEARCHED.format(results[int(found[1])]), content)
