import json
from pathlib import Path

import pytest

from tests.reference.pairs import read_cases, run


def cases():
    for path in sorted((Path(__file__).parent / "cases").glob("*.toml")):
        tables = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        for case in read_cases(path):
            for engine in case.get("engines", [None]):
                name = "-".join(filter(None, [path.stem, case["id"], engine]))
                yield pytest.param(case, engine, tables.get(case["id"]), id=name)


@pytest.mark.parametrize(("case", "engine", "expected"), list(cases()))
def test_gives_the_table_that_r_gives(case, engine, expected):
    run(case, engine, expected)
