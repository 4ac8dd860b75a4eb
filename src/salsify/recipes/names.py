"""The names that recipes give to new columns."""

from salsify.formula.nodes import RESERVED, is_name_part


def numbered(prefix: str, count: int) -> list[str]:
    """`PC01` to `PC12`: padded, so that they sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def syntactic(text: str) -> str:
    """R's `make.names`."""
    starts_well = text[:1].isalpha() or (text[:1] == "." and not text[1:2].isdigit())
    name = "".join(character if is_name_part(character) else "." for character in (text if starts_well else f"X{text}"))
    return f"{name}." if name in RESERVED else name
