"""`save_fit` and `load_fit`."""

import json
import os
import platform
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import ZipFile

from salsify.adjustments.tailor import TailorFit
from salsify.core.arguments import refuse, verb
from salsify.core.errors import TrainingError, did_you_mean
from salsify.models.fits.predictor import Predictor
from salsify.postprocessing.calibrators import Calibrator
from salsify.postprocessing.conformal import ConformalIntervals
from salsify.recipes.prepared import PreparedRecipe
from salsify.storage.archive import MAX_BYTES, read_manifest, read_members, write_archive
from salsify.storage.errors import StorageError, Unlisted, require
from salsify.storage.migrations import FORMAT, migrate
from salsify.storage.own import Functions, by_name
from salsify.storage.reading import Reader
from salsify.storage.records import Entry, parse_records
from salsify.storage.writing import Writer
from salsify.tuning.last_fit import LastFit

OBJECTS = "objects.json"
ARRAYS = "arrays.safetensors"

Savable: TypeAlias = Predictor | PreparedRecipe | TailorFit | Calibrator | ConformalIntervals

_version = cache(metadata.version)


@verb
def save_fit(fitted: Savable, path: str | os.PathLike[str]) -> None:
    """Save a fit to one zip file, which holds no pickle, and no training rows unless the model is made of them.

    Args:
        fitted: A fitted model, workflow, stack or tailor, a prepared recipe, a calibrator or conformal intervals.
        path: The file to write. One that exists is replaced, and stays whole if saving fails.
    """
    from safetensors.numpy import save

    if not isinstance(fitted, Savable):
        raise refuse("fitted", fitted, "a fitted model, a fitted workflow or a prepared recipe", _how_to_fit(fitted))
    path, writer = _as_path(path), Writer()
    if path.exists() and not path.is_file():
        raise StorageError(f"{path} is a folder or a device, not a file.", "Give the file's own name.")
    writer.write(fitted)
    objects = json.dumps(writer.objects, separators=(",", ":"), allow_nan=False).encode()
    _check_readable(json.loads(objects), writer)
    header = {"format": FORMAT, "libraries": _versions(writer)}
    try:
        write_archive(path, header, {OBJECTS: objects, ARRAYS: save(writer.arrays), **writer.attachments})
    except OSError as error:
        fix = "" if path.parent.is_dir() else f"Make the folder {path.parent} first."
        raise StorageError(f"{path} cannot be written: {error.strerror or error}.", fix) from error


@verb
def load_fit(path: str | os.PathLike[str], functions: Functions | None = None) -> Any:
    """Load the fitted model, fitted workflow or prepared recipe that `save_fit` wrote, in this release or an earlier.

    Args:
        path: The file.
        functions: Your own functions, steps and layers that the fit uses: a list of them, or a dict by name.
    """
    path, own = _as_path(path), by_name(functions)
    if not path.is_file():
        neighbours = (other.name for other in path.parent.glob("*") if other.is_file())
        raise StorageError(f"There is no file {path}.", did_you_mean(path.name, neighbours))
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            require(size <= MAX_BYTES, f"it has {size:,} bytes, past the limit of {MAX_BYTES:,}")
            return _read(ZipFile(file), size, own)
    except (StorageError, TrainingError):
        raise
    except PermissionError as error:
        raise StorageError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:
        # The bytes may be anything, and so may be what the libraries that parse them raise.
        reason = str(error).partition("\n")[0].rstrip(".")[:200]
        raise StorageError(
            f"{path} is cut, altered or not a file of save_fit(): {reason}.", "Copy it again, or save the fit again."
        ) from error


def _check_readable(entries: list[Entry], writer: Writer) -> None:
    """Build the fit again from what was written, so that no file is left that `load_fit` would refuse."""
    try:
        Reader(writer.own).read(parse_records(entries, writer.arrays, writer.attachments))
    except Exception as error:
        # The user's own classes and their libraries may raise anything.
        reason = str(error).partition("\n")[0].rstrip(".")[:200]
        raise StorageError(
            f"The fit holds something that could not be loaded again: {reason}.",
            "In a step of your own, keep numbers, text, arrays, frames and containers of them.",
        ) from error


def _read(archive: ZipFile, size: int, own: dict[str, Any]) -> object:
    from safetensors.numpy import load

    manifest = read_manifest(archive)
    saved_format = manifest["format"]
    require(type(saved_format) is int and saved_format >= 1, f"its format is {saved_format!r}")
    saved_by = manifest.get("libraries", {}).get("salsify", "an unknown release")
    releases = f"It was saved by {saved_by}, and this is {_version('salsify')}."
    if saved_format > FORMAT:
        raise StorageError(
            f"The file has format {saved_format}, and is newer than this salsify, which reads up to format {FORMAT}.",
            f"Upgrade salsify. {releases}",
        )
    members = read_members(archive, manifest, size)
    try:
        records = parse_records(json.loads(members[OBJECTS]), load(members[ARRAYS]), members)
        migrate(records, saved_format)
        fitted = Reader(own).read(records)
    except Unlisted as error:
        raise StorageError(
            f"The file names {error.args[0]!r}, which is not among the types that this salsify loads.",
            f"If the file is newer, upgrade salsify. {releases}",
        ) from None
    require(isinstance(fitted, Savable), "it holds no fit")
    return fitted


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise refuse("path", path, "a file's path")
    return Path(os.fsdecode(path)).expanduser()


def _how_to_fit(unfitted: object) -> str:
    if isinstance(unfitted, str | os.PathLike):
        return "The fit comes first, and the path second."
    if isinstance(unfitted, LastFit):
        return "Save its extract_workflow()."
    fixes = {
        "prep": "Call prep() on it first.",
        "fit": "Call fit() on it first.",
        "fit_members": "Call fit_members() on it first.",
        "select_best": "Finish the workflow with finalize_workflow(), fit it, and save that.",
    }
    return next((fix for method, fix in fixes.items() if hasattr(unfitted, method)), "")


def _versions(writer: Writer) -> dict[str, str]:
    used = {entry["type"].partition(".")[0] for entry in writer.objects}
    versions = {"python": platform.python_version()}
    versions |= {name: _version(name) for name in ("salsify", "numpy", "pandas", "scipy", "safetensors")}
    versions |= {name: _version(name) for name in ("scikit-learn", "skops") if "sklearn" in used}
    return versions | {
        name: str(import_module(name).__version__) for name in ("torch", "xgboost", "lightgbm") if name in used
    }
