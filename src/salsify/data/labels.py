"""Numbers and levels as R writes them."""

import math
from typing import TypeAlias

Level: TypeAlias = str | int | float | bool


def number_text(value: float) -> str:
    """A number to 15 digits, in fixed notation unless scientific is shorter."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = len(mantissa.partition(".")[2]) - int(exponent)
    fixed, scientific = f"{value + 0.0:.{max(decimals, 0)}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def level_text(level: Level) -> str:
    """A level as it appears in the name of a term or a column."""
    if isinstance(level, bool):
        return "TRUE" if level else "FALSE"
    return number_text(level) if isinstance(level, float) else str(level)


def numbered(prefix: str, count: int) -> list[str]:
    """`PC01` to `PC12`: padded, so that they sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
