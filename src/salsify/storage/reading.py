"""From a file's list of objects to the fit. An object can hold only earlier ones, so one pass builds them all."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from salsify.core.arrays import Array
from salsify.storage import catalogue
from salsify.storage.codec import codec_named
from salsify.storage.errors import require
from salsify.storage.migrations import Entry
from salsify.storage.own import check_handed, join_instance


class Reader:
    def __init__(self, arrays: Mapping[str, Array], attachments: Mapping[str, bytes], own: Mapping[str, Any]) -> None:
        self.arrays = arrays
        self.attachments = attachments
        self.own = own
        self._built: list[object] = []

    def read(self, objects: Sequence[Entry]) -> object:
        """The last object, which is the fit."""
        check_handed((entry["fields"]["name"] for entry in objects if entry["type"] in ("own", "instance")), self.own)
        for entry in objects:
            fields = {name: self._decode(node) for name, node in entry["fields"].items()}
            self._built.append(self._build(entry["type"], fields))
        return self._built[-1]

    def _build(self, name: str, fields: dict[str, Any]) -> object:
        if name == "own":
            return self.own[fields["name"]]
        if name == "instance":
            return join_instance(self.own[fields["name"]], fields["arguments"], fields["state"])
        if name == "listed":
            return catalogue.find(fields["name"])
        if "." in name:
            return codec_named(name).join(**fields)
        cls = catalogue.find(name)
        require(isinstance(cls, type) and attrs.has(cls), f"it calls {name!r}, which is not a class of plain data")
        return cls(**fields)

    def _decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self._decode(item) for item in node]
            case {"tuple": items}:
                return tuple(self._decode(item) for item in items)
            case {"dict": pairs}:
                return {self._decode(key): self._decode(item) for key, item in pairs}
            case {"float": text}:
                return float(text)
            case {"array": name}:
                return self.arrays[name]
            case {"file": name}:
                return self.attachments[name]
            case {"object": place}:
                return self._built[place]
        require(not isinstance(node, dict), "it has a value of an unknown kind")
        return node
