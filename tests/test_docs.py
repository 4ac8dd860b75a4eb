"""Every example runs, and so does every Python block of each page, in order."""

import re
import runpy
import symtable
from pathlib import Path

import pytest

import salsify

ROOT = Path(__file__).parents[1]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if "```python" in page.read_text()]
EXAMPLES = sorted(ROOT.glob("examples/**/*.py"))


def blocks_of(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs_and_prints(path, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


# The page on data shows this warning on purpose.
@pytest.mark.filterwarnings("ignore:The fit leaves out 11 rows of 344")
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "__main__"}
    blocks = blocks_of(page)
    assert blocks
    for block in blocks:
        exec(compile(block, str(page), "exec"), scope)


def test_the_readme_shows_what_its_example_prints(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    exec(blocks_of(ROOT / "README.md")[0], {})
    assert capsys.readouterr().out == blocks_of(ROOT / "README.md", "text")[0]


@pytest.mark.parametrize("path", PAGES + EXAMPLES, ids=lambda path: path.name)
def test_no_example_hides_one_of_our_names(path):
    code = path.read_text() if path.suffix == ".py" else "\n".join(blocks_of(path))
    names = symtable.symtable(code, path.name, "exec").get_symbols()
    assert not {name.get_name() for name in names if name.is_assigned()} & set(salsify.__all__)
