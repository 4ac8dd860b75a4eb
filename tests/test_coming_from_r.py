"""What the page for R's users offers exists, and what it calls missing does not."""

import inspect
import re
from functools import reduce
from pathlib import Path
from typing import get_args

import pytest

import salsify
from salsify.models.r_engines import PACKAGES

PAGE = (Path(__file__).parents[1] / "docs" / "coming-from-r.md").read_text()
ROWS = re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE.partition("## Names")[2], re.MULTILINE)


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_each_r_name_has_one_row():
    assert len(ROWS) == len(dict(ROWS)) > 200


@pytest.mark.parametrize(("r_name", "ours"), ROWS, ids=[name for name, _ in ROWS])
def test_what_a_row_offers_exists(r_name, ours):
    offered = re.findall(r"`([\w.]+)(?:\((.*?)\))?`", ours)
    assert offered or ours == "not yet"
    for name, arguments in offered:
        thing = reduce(getattr, name.split("."), salsify)
        for keyword in re.findall(r"(\w+)=", arguments):
            known = inspect.signature(thing).parameters
            assert keyword in known or keyword in get_args(known["control"].annotation)[0].__annotations__
    if ours.startswith("not yet"):
        assert not hasattr(salsify, r_name)
        assert not hasattr(salsify.Recipe, r_name)


@pytest.mark.parametrize("name", PACKAGES)
def test_an_engines_row_has_what_it_runs_on_and_its_arguments(name):
    (row,) = (line for line in section("Engines").splitlines() if f'`"{name}"`' in line)
    assert f"| {PACKAGES[name].engine} |" in row
    assert all(f"`{argument}`" in row for argument in PACKAGES[name].arguments)


def test_what_is_called_missing_is():
    names = re.findall(r"`(\w+)`", section("What is missing").partition("###")[2])
    owners = [salsify, salsify.Recipe, salsify.ModelFit, salsify.WorkflowSet, salsify.Parameter, salsify.MarginalMeans]
    assert len(names) > 50
    assert [name for name in names if any(hasattr(owner, name) for owner in owners)] == []


def test_a_method_that_is_called_as_a_function_says_where_it_is():
    for r_name, ours in ROWS:
        if re.match(rf"`\w+\.{r_name}`", ours) and r_name not in salsify.__all__:
            with pytest.raises(salsify.StageError, match="It is a method of"):
                getattr(salsify, r_name)
