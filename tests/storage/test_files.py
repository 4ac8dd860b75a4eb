"""Bad arguments, failures while saving, and files that are not what was saved."""

import os
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import salsify as sf
from salsify.storage import archive, files
from tests.storage.examples import NEW, TRAINING, example


@pytest.fixture
def saved(path):
    sf.save_fit(example("workflow-recipe"), path)
    return path.read_bytes()


def test_the_file_is_a_zip_of_json_and_safetensors_that_names_its_versions(saved, rewrite):
    found = {}
    rewrite(found.update)
    assert found.keys() == {"manifest.json", "objects.json", "arrays.safetensors"}
    assert {"salsify", "numpy", "pandas", "python"} <= found["manifest.json"]["libraries"].keys()


@pytest.mark.parametrize(
    ("unfitted", "fix"),
    [
        (sf.linear_reg, r"Call fit\(\)"),
        (lambda: sf.recipe("y ~ x", data=TRAINING), r"Call prep\(\)"),
        (lambda: sf.last_fit(sf.workflow("y ~ x", sf.linear_reg()), sf.initial_split(TRAINING)), "extract_workflow"),
        (lambda: "fit.zip", "The fit comes first"),
    ],
)
def test_what_is_not_a_fit_is_refused(unfitted, fix, path):
    with pytest.raises(sf.ArgumentError, match=fix):
        sf.save_fit(unfitted(), path)


def test_bad_paths_are_explained(saved, path):
    with pytest.raises(sf.StorageError, match="Make the folder"):
        sf.save_fit(example("lasso"), path.parent / "absent" / "fit.zip")
    with pytest.raises(sf.StorageError, match="a folder"):
        sf.save_fit(example("lasso"), path.parent)
    with pytest.raises(sf.StorageError, match=r"Did you mean 'fit\.zip'"):
        sf.load_fit(path.with_name("fits.zip"))
    with pytest.raises(sf.ArgumentError, match="`path` must be"):
        sf.load_fit(3)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file_whole_and_no_other(saved, path, monkeypatch, failure):
    def fail(_):
        raise failure

    monkeypatch.setattr(archive, "fsync", fail)
    with pytest.raises(sf.StorageError if isinstance(failure, OSError) else KeyboardInterrupt):
        sf.save_fit(example("lasso"), path)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="POSIX links and permissions")
def test_saving_again_keeps_a_link_and_the_permissions(saved, path):
    path.chmod(0o640)
    (link := path.with_name("latest.zip")).symlink_to(path)
    sf.save_fit(example("lasso"), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert str(sf.load_fit(path)) == str(example("lasso"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_cut_file_is_refused_and_no_changed_byte_changes_a_prediction(saved, path, data):
    place = data.draw(st.integers(0, len(saved) - 1))
    path.write_bytes(saved[:place])
    with pytest.raises(sf.StorageError, match="cut, altered"):
        sf.load_fit(path)
    path.write_bytes(saved[:place] + bytes([saved[place] ^ data.draw(st.integers(1, 255))]) + saved[place + 1 :])
    try:
        loaded = sf.load_fit(path)
    except sf.StorageError:
        return
    assert loaded.augment(NEW).equals(example("workflow-recipe").augment(NEW))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda parts: parts["objects.json"].pop(), "objects.json is not the size"),
        (lambda parts: parts.update({"extra.pkl": b""}), "its parts are not those"),
        (lambda parts: parts["manifest.json"].update(format="1"), "its format is '1'"),
        (lambda parts: parts["manifest.json"].update(format=files.FORMAT + 1), "(?s)is newer.*Upgrade salsify"),
        (lambda parts: parts.update({"arrays.safetensors": bytes(2**25)}), "past the limit"),
    ],
)
def test_a_file_that_was_packed_again_with_changes_is_refused(saved, path, rewrite, change, message):
    rewrite(change, signed=False)
    with pytest.raises(sf.StorageError, match=message):
        sf.load_fit(path)


def test_a_changed_coefficient_is_noticed(saved, path):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    parts["arrays.safetensors"] = parts["arrays.safetensors"][:-8] + b"\1" * 8
    with zipfile.ZipFile(path, "w") as new:
        for name, part in parts.items():
            new.writestr(name, part)
    with pytest.raises(sf.StorageError, match=r"arrays\.safetensors is not what was saved"):
        sf.load_fit(path)


def test_a_fit_that_packs_very_well_still_loads(reloaded, monkeypatch):
    monkeypatch.setattr(archive, "ANY_GROWTH_BELOW", 0)
    monkeypatch.setattr(archive, "MAX_GROWTH", 1)
    assert str(reloaded(example("lasso"))) == str(example("lasso"))


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "builtins.print", "fields": {}},
        {"type": "Engine", "fields": {}},
        {"type": "standardised", "fields": {"x": 1}},
        {"type": "listed", "fields": {"name": "builtins:print"}},
        {"type": "numpy.ufunc", "fields": {"name": "load"}},
        {"type": "torch.stock", "fields": {"name": "load"}},
        {"type": "salsify.step", "fields": {"name": "pipe"}},
    ],
    ids=str,
)
def test_only_listed_types_are_built(saved, path, rewrite, entry):
    rewrite(lambda parts: parts["objects.json"].insert(-1, entry))
    with pytest.raises(sf.StorageError, match=r"(names|calls) .* which is not"):
        sf.load_fit(path)
