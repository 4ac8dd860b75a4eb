"""The names that recipes give to new columns."""

from salsify.formula.nodes import RESERVED, is_name_part


def syntactic(text: str) -> str:
    """R's `make.names`."""
    starts_well = text[:1].isalpha() or (text[:1] == "." and not text[1:2].isdigit())
    name = "".join(character if is_name_part(character) else "." for character in (text if starts_well else f"X{text}"))
    return f"{name}." if name in RESERVED else name
