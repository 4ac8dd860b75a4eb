"""The names that recipes give to new columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from salsify.core.callbacks import users_name
from salsify.core.errors import DataError, listing
from salsify.formula.nodes import RESERVED, is_name_part

_SPELT_OUT = {"%": "_percent_", "#": "_number_", "'": "", '"': "", "’": "", "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o"}
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def syntactic(text: str) -> str:
    """R's `make.names`."""
    starts_well = text[:1].isalpha() or (text[:1] == "." and not text[1:2].isdigit())
    name = "".join(character if is_name_part(character) else "." for character in (text if starts_well else f"X{text}"))
    return f"{name}." if name in RESERVED else name


def snake_case(text: str) -> str:
    """A name as janitor's `make_clean_names` writes it: lower-case words without accents, joined by underscores."""
    plain = "".join(part for part in unicodedata.normalize("NFKD", text) if not unicodedata.combining(part))
    spaced = _BETWEEN_WORDS.sub("_", plain).lower().translate(str.maketrans(_SPELT_OUT))
    name = "_".join(re.findall(r"[^\W_]+", spaced))
    return name if name[:1].isalpha() else f"x{name}"


def level_columns(name: str, labels: Sequence[str], naming: Callable[[str, str], str] | None) -> list[str]:
    """The name of each level's column, as `Species_setosa` unless the user's `naming` gives another."""
    if naming is None:
        names = [f"{name}_{syntactic(label)}" for label in labels]
    else:
        names = [users_name(naming, name, label, gets="the column's name and one level") for label in labels]
    times = Counter(names)
    if alike := [label for label, new in zip(labels, names, strict=True) if times[new] > 1]:
        raise DataError(
            f"The levels {listing(alike)} of {name!r} would share a column's name.", "Rename them, or give `naming`."
        )
    return names
