"""The zip file: written whole or not at all, and checked before any of it is believed."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Collection, Mapping
from os import fsync
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from salsify.storage.errors import StorageError, require

MANIFEST = "manifest.json"

MAX_BYTES = 8 * 2**30
MAX_MANIFEST_BYTES = 2**22
# Past a size that takes no time to unpack, a file may grow by this factor. One that would grow by more is not packed.
MAX_GROWTH = 50
ANY_GROWTH_BELOW = 2**24


def write_archive(path: Path, header: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    """Write beside the path and then take its place, so that a failure leaves the old file as it was."""
    listed = {name: {"bytes": len(content), "sha256": _digest(content)} for name, content in members.items()}
    members = {MANIFEST: json.dumps({**header, "members": listed}, indent=1).encode(), **members}
    size = sum(map(len, members.values()))
    if size > MAX_BYTES:
        raise StorageError(f"The fit takes {size:,} bytes, past the limit of {MAX_BYTES:,}.", "Fit a smaller model.")
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.salsify-draft")
    try:
        with draft.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            _pack(file, members, ZIP_DEFLATED)
            if size > _allowance(file.tell()):
                _pack(file, members, ZIP_STORED)
            file.flush()
            fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _pack(file: BinaryIO, members: Mapping[str, bytes], compression: int) -> None:
    file.seek(0)
    file.truncate()
    with ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, compression, compresslevel=1)


def read_manifest(archive: ZipFile) -> dict[str, Any]:
    require(MANIFEST in archive.namelist(), f"it has no {MANIFEST}")
    require(archive.getinfo(MANIFEST).file_size <= MAX_MANIFEST_BYTES, f"its {MANIFEST} is far too large")
    return dict(json.loads(_read(archive, MANIFEST)))


def read_members(archive: ZipFile, manifest: Mapping[str, Any], file_size: int) -> dict[str, bytes]:
    """Sizes are checked before anything is unpacked, and digests before anything is parsed."""
    listed = manifest["members"]
    check_growth(archive.infolist(), file_size)
    require(sorted(archive.namelist()) == sorted([MANIFEST, *listed]), "its parts are not those that were saved")
    for name, saved in listed.items():
        require(archive.getinfo(name).file_size == saved["bytes"], f"{name} is not the size that was saved")
    members = {name: _read(archive, name) for name in listed}
    for name, content in members.items():
        require(_digest(content) == listed[name]["sha256"], f"{name} is not what was saved")
    return members


def check_growth(entries: Collection[ZipInfo], file_size: int) -> None:
    size, limit = sum(entry.file_size for entry in entries), _allowance(file_size)
    require(size <= limit, f"it unpacks to {size:,} bytes, past the limit of {limit:,} for a file of its size")


def _allowance(file_size: int) -> int:
    return min(max(MAX_GROWTH * file_size, ANY_GROWTH_BELOW), MAX_BYTES)


def _read(archive: ZipFile, name: str) -> bytes:
    # Only deflate, and only a read of a given length, stops at the size that the entry declares.
    entry = archive.getinfo(name)
    require(entry.compress_type in (ZIP_STORED, ZIP_DEFLATED), f"{name} is packed in an unknown way")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
