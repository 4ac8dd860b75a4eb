"""What users saved must open in every later release."""

import numpy as np
import pytest
from attrs import evolve

import salsify as sf
from salsify.storage import catalogue, files, migrations
from tests.storage.examples import EXAMPLES, OWN, example, results
from tests.storage.record import CURRENT, FIXTURES, as_plain, classes_of_fits, current_fields, read_json, rows_of

RECORD = "Run `python -m tests.storage.record`."
PLACES = {declaration.place for declaration in catalogue.declarations().values()}
EXPECTED = {folder: read_json(folder / "results.json") for folder in sorted(FIXTURES.iterdir())}


@pytest.mark.parametrize(
    ("folder", "name"),
    [pytest.param(folder, name, id=f"{folder.name}-{name}") for folder in EXPECTED for name in EXPECTED[folder]],
)
def test_a_file_of_each_format_gives_the_tables_that_it_gave(folder, name):
    found = results(sf.load_fit(folder / f"{name}.zip", OWN), rows_of(folder))
    # Another processor rounds differently, and some of these compute in float32.
    tolerance = 1e-5 if "network-" in name or "xgboost" in name else 1e-9
    for verb, table in EXPECTED[folder][name].items():
        columns = as_plain(found[verb])
        for column, values in table.items():
            if values and isinstance(values[0], float):
                np.testing.assert_allclose(columns[column], values, tolerance, tolerance, err_msg=f"{verb}: {column}")
            else:
                assert columns[column] == values, f"{verb}: {column}"


def test_every_format_has_fixtures_and_the_current_one_has_every_example():
    assert {folder.name for folder in EXPECTED} == {f"format_{n + 1}" for n in range(migrations.FORMAT)}, RECORD
    assert EXAMPLES.keys() <= EXPECTED[CURRENT].keys(), RECORD


def test_stored_types_change_only_with_a_migration():
    recorded, current = read_json(CURRENT / "fields.json"), current_fields()
    assert {name: current.get(name) for name in recorded} == recorded, (
        f"Saved files rely on these fields. Add a migration to salsify/storage/migrations. Then: {RECORD}"
    )
    assert current.keys() == recorded.keys(), RECORD


def test_every_estimate_and_trained_step_is_listed():
    assert {catalogue.place_of(cls) for cls in classes_of_fits()} <= PLACES, "List it in a stored.toml."


def test_every_listed_name_is_found_where_it_is_said_to_be():
    assert {catalogue.place_of(declaration.load()) for declaration in catalogue.declarations().values()} == PLACES


def test_a_renamed_field_keeps_its_name_in_files(path, rewrite, monkeypatch):
    line = evolve(catalogue.declaration_named("TrainingData"), renamed={"older_label": "label"})
    monkeypatch.setitem(catalogue._by_place(), line.place, line)
    monkeypatch.setitem(catalogue.declarations(), line.name, line)
    sf.save_fit(example("lasso"), path)
    text = []
    rewrite(lambda parts: text.append(str(parts["objects.json"])))
    assert "'older_label': 'three ~ x + z'" in text[0]
    assert str(sf.load_fit(path)) == str(example("lasso"))


def test_a_file_names_no_module_of_ours(path, rewrite):
    sf.save_fit(example("workflow-recipe"), path)
    text = []
    rewrite(lambda parts: text.append(str(parts["objects.json"])))
    assert not [place for place in PLACES if place.partition(":")[0] in text[0]]


def test_an_older_file_goes_through_the_later_migrations(path, monkeypatch):
    def relabel(records):
        for record in records:
            if record.type == "TrainingData":
                record.fields["label"] += " (migrated)"

    def later_release(*steps):
        monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, *steps))
        monkeypatch.setattr(files, "FORMAT", len(migrations.MIGRATIONS) + 1)

    later_release(pytest.fail)
    sf.save_fit(example("lasso"), path)
    later_release(relabel)
    assert "three ~ x + z (migrated)" in str(sf.load_fit(path))
