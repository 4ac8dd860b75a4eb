"""The five introductory analyses run, with no warning, and write the pictures that they name."""

import re
import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted(Path(__file__).parents[1].glob("examples/get_started/*.py"))


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_analysis_runs(path, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    promise = runpy.run_path(str(path), run_name="__main__")["__doc__"]
    assert re.search(r"\d\.\d", capsys.readouterr().out)
    assert {file.name for file in tmp_path.iterdir()} == set(re.findall(r"\w+\.png", promise))
