"""Stored forms of the standard library's values."""

import re
from collections import OrderedDict
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import Any

from salsify.storage.catalogue import renames_of
from salsify.storage.codec import Attachment, Codec, attributes
from salsify.storage.zones import ZONE


def _exactly(kind: type, split: Any, join: Any) -> Codec:
    """A subclass, such as pandas' Timestamp, may hold more than its parent's form keeps."""
    return Codec(f"python.{kind.__name__}", lambda value: type(value) is kind, split, join)


def _members(values: Any) -> dict[str, Any]:
    return {"items": sorted(values, key=repr)}


def _text(value: object) -> dict[str, Any]:
    return {"text": str(value)}


def _split_clock(moment: datetime | time) -> dict[str, Any]:
    return _text(moment.replace(tzinfo=None)) | {"fold": moment.fold, "zone": moment.tzinfo}


def _join_clock(kind: type[datetime | time], text: str, fold: int, zone: tzinfo | None = None) -> datetime | time:
    """Format 1 has the offset in the text, and no zone."""
    moment = kind.fromisoformat(text)
    return moment.replace(fold=fold, tzinfo=zone or moment.tzinfo)


def _split_partial(call: "partial[Any]") -> dict[str, Any]:
    return {"func": call.func, "args": call.args, "keywords": renames_of(call.func).as_in_files(call.keywords)}


def _join_partial(func: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> "partial[Any]":
    return partial(func, *args, **renames_of(func).as_in_code(keywords))


CODECS = (
    _exactly(set, _members, lambda items: set(items)),
    _exactly(frozenset, _members, lambda items: frozenset(items)),
    _exactly(OrderedDict, lambda value: {"items": dict(value)}, lambda items: OrderedDict(items)),
    _exactly(range, attributes("start", "stop", "step"), lambda start, stop, step: range(start, stop, step)),
    _exactly(slice, attributes("start", "stop", "step"), lambda start, stop, step: slice(start, stop, step)),
    _exactly(bytes, lambda value: {"content": Attachment(value, "bin")}, lambda content: bytes(memoryview(content))),
    _exactly(Decimal, _text, lambda text: Decimal(text)),
    _exactly(date, _text, lambda text: date.fromisoformat(text)),
    _exactly(datetime, _split_clock, partial(_join_clock, datetime)),
    _exactly(time, _split_clock, partial(_join_clock, time)),
    ZONE,
    _exactly(timedelta, attributes("days", "seconds", "microseconds"), timedelta),
    _exactly(re.Pattern, attributes("pattern", "flags"), re.compile),
    _exactly(itemgetter, lambda value: {"items": value.__reduce__()[1]}, lambda items: itemgetter(*items)),
    _exactly(partial, _split_partial, _join_partial),
)
