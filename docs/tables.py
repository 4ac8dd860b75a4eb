"""A MkDocs hook that lets one table read well on GitHub and on the site.

GitHub needs a backslash before a bar in a cell's code, as in a random term. Python-Markdown would show that backslash.
"""

import re

CELL = re.compile(r"<td>.*?</td>")


def on_page_content(content, **_):
    return CELL.sub(lambda cell: cell[0].replace("\\|", "|"), content)
