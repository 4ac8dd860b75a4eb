"""Stored forms of time zones. A named one takes its rules from the machine that loads it."""

import re
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import tz

from salsify.storage.codec import Codec
from salsify.storage.errors import Unsavable, require

# dateutil takes a path for a name, and a file may not make it read any other than a zone's.
_ZONE_NAME = re.compile(r"[\w+-]+(/[\w+-]+)*")


def _split(zone: Any) -> dict[str, Any]:
    """pytz's zones become the standard library's."""
    if isinstance(zone, tz.tzfile):
        path = Path(vars(zone)["_filename"])
        file = path.resolve() if path.name == "localtime" else path
        if _ZONE_NAME.fullmatch(name := file.as_posix().rpartition("zoneinfo/")[2]):
            return {"library": "dateutil", "name": name}
    elif key := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return {"library": "zoneinfo", "name": key}
    elif isinstance(zone, tz.tzlocal):
        return {"library": "dateutil", "name": None}
    elif (offset := zone.utcoffset(None)) is not None:
        library = "dateutil" if isinstance(zone, tz.tzutc | tz.tzoffset) else "datetime"
        return {"library": library, "name": zone.tzname(None), "offset": offset}
    raise Unsavable(f"the time zone {zone!r}", "Convert the times to a named zone, with tz_convert().")


def _join(library: str, name: str | None, offset: timedelta | None = None) -> tzinfo | None:
    if offset is not None and library == "dateutil":
        return tz.UTC if (name, offset) == ("UTC", timedelta()) else tz.tzoffset(name, offset)
    if offset is not None:
        return timezone(offset) if name in (None, timezone(offset).tzname(None)) else timezone(offset, str(name))
    if name is None:
        return tz.tzlocal()
    zone = _ZONE_NAME.fullmatch(name) and (tz.gettz if library == "dateutil" else ZoneInfo)(name)
    require(zone, f"it has the time zone {name!r}, which this machine lacks")
    return zone


ZONE = Codec("python.tzinfo", tzinfo, _split, _join)
