"""A file's objects as plain records, on which migrations work before anything of ours is built."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from attrs import define

from salsify.core.arrays import Array
from salsify.storage.codec import codec_named
from salsify.storage.errors import require

Entry: TypeAlias = dict[str, Any]
"""An object in `objects.json`: `{"type": name, "fields": {...}}`."""


@define(eq=False)
class Record:
    """An object that is not yet built.

    Attributes:
        type: A class's name in files, or a codec's. A function of ours is `Record("listed", {"name": name})`.
        fields: By their names in files. NumPy's and pandas' values are themselves, and other objects are records.
    """

    type: str
    fields: dict[str, Any]


def records_in(value: object) -> Iterator[Record]:
    """The records that a value is, or holds in lists, tuples and dicts."""
    if isinstance(value, Record):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from records_in(item)


def held_by(fit: Record) -> list[Record]:
    """The records inside a fit, each after those that it holds, and then the fit."""
    found: dict[Record, None] = {}

    def visit(record: Record) -> None:
        if record not in found:
            for held in records_in(record.fields):
                visit(held)
            found[record] = None

    visit(fit)
    return list(found)


def parse_records(entries: Sequence[Entry], arrays: Mapping[str, Array], files: Mapping[str, bytes]) -> list[Record]:
    """Each record comes after those that it holds, so the last is the fit."""
    parsed: list[Any] = []

    def decode(node: Any) -> Any:
        match node:
            case list():
                return [decode(item) for item in node]
            case {"tuple": items}:
                return tuple(decode(item) for item in items)
            case {"dict": pairs}:
                return {decode(key): decode(item) for key, item in pairs}
            case {"float": text}:
                return float(text)
            case {"array": name}:
                return arrays[name]
            case {"file": name}:
                return files[name]
            case {"object": place}:
                return parsed[place]
        require(not isinstance(node, dict), "it has a value of an unknown kind")
        return node

    for entry in entries:
        kind, fields = entry["type"], {name: decode(node) for name, node in entry["fields"].items()}
        is_plain = kind.startswith(("numpy.", "pandas.")) and not any(records_in(fields))
        parsed.append(codec_named(kind).join(**fields) if is_plain else Record(kind, fields))
    require(parsed and isinstance(parsed[-1], Record), "it holds no fit")
    return [record for record in parsed if isinstance(record, Record)]
