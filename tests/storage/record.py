"""Saves the examples as fixtures of the current format.

python -m tests.storage.record            # adds what is new, and changes nothing that is there
python -m tests.storage.record --afresh   # starts over, which only a format that was never released allows
"""

import argparse
import inspect
import json
import shutil
import sys
from pathlib import Path

import attrs
import pandas as pd

import salsify as sf
from salsify.engines.learnt import Learnt
from salsify.formula.encoder import Encoder
from salsify.formula.values import RunColumns, Value
from salsify.models.estimate import Estimate
from salsify.recipes.trained import TableStep
from salsify.storage import catalogue
from salsify.storage.migrations import FORMAT
from tests.storage.examples import EXAMPLES, NEW, example, results

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / f"format_{FORMAT}"


def fields_of(declaration):
    """What a file relies on: a class's fields, or the parameters of a function or a layer."""
    thing = declaration.load()
    if isinstance(thing, type) and attrs.has(thing):
        return sorted(declaration.as_in_files({field.alias: field for field in attrs.fields(thing) if field.init}))
    return list(declaration.as_in_files(inspect.signature(thing).parameters))


def current_fields():
    return {name: fields_of(declaration) for name, declaration in catalogue.declarations().items()}


def classes_of_fits():
    """Every estimate, trained step and value of a formula, whether or not an example has one."""
    found = [Estimate, Learnt, Encoder, TableStep, *(cls for cls in Value.__args__ if attrs.has(cls))]
    for cls in found:
        found += cls.__subclasses__()
    # attrs leaves behind the class from which it made the one with slots.
    ours = [cls for cls in found if catalogue.library_of(cls) == "salsify" and attrs.has(cls)]
    # A run of columns lives only while a design is built.
    return [
        cls
        for cls in set(ours) - {RunColumns}
        if vars(sys.modules[cls.__module__]).get(cls.__name__) is cls and not inspect.isabstract(cls)
    ]


def as_plain(table):
    """A table as JSON has it: numbers, and text for anything else but the printout of a library's object."""
    return {
        name: column.astype(float).tolist() if column.dtype.kind in "fiub" else [_text(value) for value in column]
        for name, column in table.items()
        if name != "model"
    }


def _text(value):
    return None if pd.isna(value) is True else str(value)


def record_fixtures():
    CURRENT.mkdir(parents=True, exist_ok=True)
    if not (CURRENT / "rows.csv").exists():
        NEW.to_csv(CURRENT / "rows.csv", index=False)
    rows, expected = rows_of(CURRENT), read_json(CURRENT / "results.json")
    for name in EXAMPLES.keys() - expected.keys():
        sf.save_fit(example(name), CURRENT / f"{name}.zip")
        expected[name] = {verb: as_plain(table) for verb, table in results(example(name), rows).items()}
    write_json(CURRENT / "results.json", expected)
    write_json(CURRENT / "fields.json", current_fields() | read_json(CURRENT / "fields.json"))


def rows_of(folder):
    return pd.read_csv(folder / "rows.csv", parse_dates=["day"])


def read_json(path):
    return json.loads(path.read_text()) if path.exists() else {}


def write_json(path, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(entries.items()))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--afresh", action="store_true")
    if parser.parse_args().afresh:
        shutil.rmtree(CURRENT, ignore_errors=True)
    record_fixtures()
    print(f"{len(EXAMPLES)} fixtures in {CURRENT.name}")
