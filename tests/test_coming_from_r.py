"""Every name and argument that the table of R's names offers exists."""

import inspect
import re
from functools import reduce
from pathlib import Path
from typing import get_args

import pytest

import salsify

PAGE = (Path(__file__).parents[1] / "docs" / "coming-from-r.md").read_text()
ROWS = re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE.partition("## Names")[2], re.MULTILINE)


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
