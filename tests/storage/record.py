"""Lists the types that a saved fit may hold, and saves the examples as fixtures of the current format.

python -m tests.storage.record            # adds what is new, and changes nothing that is there
python -m tests.storage.record --afresh   # starts over, which only a format that was never released allows
"""

import argparse
import importlib
import inspect
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import attrs
import pandas as pd

import salsify as sf
from salsify.engines.learnt import Learnt
from salsify.formula.encoder import Encoder
from salsify.formula.values import Value
from salsify.models.estimate import Estimate
from salsify.recipes.trained import TableStep
from salsify.storage import catalogue
from salsify.storage.migrations import FORMAT
from tests.storage.examples import EXAMPLES, NEW, example, results

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / f"format_{FORMAT}"
CATALOGUE = Path(catalogue.__file__).with_suffix(".toml")
HEADING = """\
# The classes and functions of salsify's that a saved fit may hold: the name in files, and where it is defined.
# A name never changes. When code moves or is renamed, change its place. `python -m tests.storage.record` adds new ones.
"""


def fields_of(thing):
    """What a file relies on: a class's fields, or the parameters of a function or a layer."""
    if isinstance(thing, type) and attrs.has(thing):
        return sorted(field.alias for field in attrs.fields(thing) if field.init)
    return list(inspect.signature(thing).parameters)


def current_fields():
    return {name: fields_of(catalogue.find(name)) for name in catalogue.places()}


def classes_of_fits():
    """Every estimate, trained step and value of a formula, whether or not an example has one."""
    found = [Estimate, Learnt, Encoder, TableStep, *(cls for cls in Value.__args__ if attrs.has(cls))]
    for cls in found:
        found += cls.__subclasses__()
    # attrs leaves behind the class from which it made the one with slots.
    ours = [cls for cls in found if catalogue.library_of(cls) == "salsify" and attrs.has(cls)]
    return [
        cls
        for cls in ours
        if vars(sys.modules[cls.__module__]).get(cls.__name__) is cls and not inspect.isabstract(cls)
    ]


def record_catalogue(afresh):
    places = {} if afresh else dict(catalogue.places())

    def name_of(thing):
        place = catalogue.place_of(thing)
        if "<" in place:
            sys.exit(f"A fit holds {place}, which has no name to be found by. Define it at the top of its module.")
        if place not in places.values():
            name = thing.__name__.strip("_")
            places[f"{thing.__module__.rpartition('.')[2]}_{name}" if name in places else name] = place
        return next(name for name in places if places[name] == place)

    with mock.patch.object(catalogue, "name_of", name_of), tempfile.TemporaryDirectory() as folder:
        for name in EXAMPLES:
            sf.save_fit(example(name), Path(folder) / "fit.zip")
    for cls in classes_of_fits():
        name_of(cls)
    lines = (f'{name} = "{place}"\n' for name, place in sorted(places.items(), key=lambda item: item[1]))
    CATALOGUE.write_text(HEADING + "".join(lines))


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
    afresh = parser.parse_args().afresh
    record_catalogue(afresh and FORMAT == 1)
    importlib.reload(catalogue)
    if afresh:
        shutil.rmtree(CURRENT, ignore_errors=True)
    record_fixtures()
    print(f"{len(catalogue.places())} names in {CATALOGUE.name}, and {len(EXAMPLES)} fixtures in {CURRENT.name}")
