"""Numbers as the report writes them."""

import math

ABSENT = "–"
LARGEST_IN_FULL = 1e9


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with every digit before the point unless it is very large."""
    if math.isnan(value):
        return ABSENT
    text = f"{value + 0.0:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < LARGEST_IN_FULL else text


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ABSENT
    value, unit = (seconds, "s") if seconds >= 0.9995 else (1000 * seconds, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def percent(share: float) -> str:
    """Rounded down, so that only all is 100%."""
    return ABSENT if math.isnan(share) else f"{math.floor(1000 * share + 1e-9) / 10:g}%"
