import hashlib
import json
import zipfile

import pytest

import salsify as sf
from tests.storage.examples import OWN


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.zip"


@pytest.fixture
def reloaded(path):
    def through_a_file(fitted, functions=OWN):
        sf.save_fit(fitted, path)
        return sf.load_fit(path, functions)

    return through_a_file


@pytest.fixture
def rewrite(path):
    """Changes the saved file's parts, with JSON parsed. Unless `signed` is false, the digests are made to match."""

    def change_parts(change, signed=True):
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        parts = {name: json.loads(part) if name.endswith(".json") else part for name, part in parts.items()}
        change(parts)
        manifest = parts.pop("manifest.json")
        parts = {name: json.dumps(part).encode() if name.endswith(".json") else part for name, part in parts.items()}
        if signed:
            manifest["members"] = {
                name: {"bytes": len(part), "sha256": hashlib.sha256(part).hexdigest()} for name, part in parts.items()
            }
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, part in {"manifest.json": json.dumps(manifest), **parts}.items():
                archive.writestr(name, part)

    return change_parts
