"""From a file's records to the fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from salsify.storage.catalogue import declaration_named
from salsify.storage.codec import codec_named
from salsify.storage.errors import require
from salsify.storage.indices import check_sound
from salsify.storage.own import check_handed, join_instance
from salsify.storage.records import Record


class Reader:
    def __init__(self, own: Mapping[str, Any]) -> None:
        self.own = own
        self._built: dict[Record, object] = {}

    def read(self, records: Sequence[Record]) -> object:
        """The last record is the fit. A record can hold only earlier ones, so one pass builds them all."""
        check_handed((record.fields["name"] for record in records if record.type in ("own", "instance")), self.own)
        for record in records:
            self._built[record] = self._build(record.type, self._value(record.fields))
        return self._built[records[-1]]

    def _value(self, value: Any) -> Any:
        if isinstance(value, Record):
            return self._built[value]
        if type(value) in (list, tuple):
            return type(value)(map(self._value, value))
        if type(value) is dict:
            return dict(zip(map(self._value, value), map(self._value, value.values()), strict=True))
        return value

    def _build(self, name: str, fields: dict[str, Any]) -> object:
        if name == "own":
            return self.own[fields["name"]]
        if name == "instance":
            return join_instance(self.own[fields["name"]], fields["arguments"], fields["state"])
        if name == "listed":
            return declaration_named(fields["name"]).load()
        if "." in name:
            return codec_named(name).join(**fields)
        declaration = declaration_named(name)
        cls = declaration.load()
        require(isinstance(cls, type) and attrs.has(cls), f"it calls {name!r}, which is not a class of plain data")
        built = cls(**declaration.as_in_code(fields))
        # A class whose indices compiled code follows can say whether they are sound.
        if hasattr(cls, "find_fault"):
            check_sound(not (fault := built.find_fault()), fault)
        return built
