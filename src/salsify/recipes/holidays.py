"""Holidays, under their names in R's timeDate package. Each is its own date, not the weekday that it is observed on."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd
from dateutil.easter import easter
from dateutil.relativedelta import MO, SU, TH, TU, relativedelta, weekday

from salsify.core.arrays import Mask

Rule: TypeAlias = Callable[[int], date | None]


def _on(month: int, day: int, which: weekday | None = None, *, since: int = 1) -> Rule:
    """A date, or the given weekday counted from it."""
    return lambda year: date(year, month, day) + relativedelta(weekday=which) if year >= since else None


def _easter(days: int) -> Rule:
    return lambda year: easter(year) + timedelta(days)


def _moved(rule: Rule, exceptions: dict[int, tuple[int, int]]) -> Rule:
    return lambda year: date(year, *exceptions[year]) if year in exceptions else rule(year)


_NAMES: dict[str, Rule] = {
    "NewYearsDay USNewYearsDay SolemnityOfMary": _on(1, 1),
    "CHBerchtoldsDay": _on(1, 2),
    "Epiphany ITEpiphany": _on(1, 6),
    "USInaugurationDay": _on(1, 20),
    "PresentationOfLord": _on(2, 2),
    "USLincolnsBirthday": _on(2, 12),
    "USWashingtonsBirthday": _on(2, 22),
    "InternationalWomensDay": _on(3, 8),
    "Annunciation": _on(3, 25),
    "ITLiberationDay": _on(4, 25),
    "LaborDay": _on(5, 1),
    "FRFetDeLaVictoire1945": _on(5, 8),
    "USDecorationMemorialDay": _on(5, 30),
    "USJuneteenthNationalIndependenceDay": _on(6, 19, since=2021),
    "CACanadaDay": _on(7, 1),
    "USIndependenceDay": _on(7, 4),
    "FRBastilleDay": _on(7, 14),
    "CHConfederationDay": _on(8, 1),
    "TransfigurationOfLord": _on(8, 6),
    "AssumptionOfMary FRAssumptionVirginMary ITAssumptionOfVirginMary": _on(8, 15),
    "BirthOfVirginMary": _on(9, 8),
    "CelebrationOfHolyCross": _on(9, 14),
    "MassOfArchangels": _on(9, 29),
    "DEGermanUnity": _on(10, 3),
    "AllSaints FRAllSaints ITAllSaints": _on(11, 1),
    "AllSouls": _on(11, 2),
    "USVeteransDay FRArmisticeDay CaRemembranceDay": _on(11, 11),
    "ITStAmrose": _on(12, 7),
    "ITImmaculateConception": _on(12, 8),
    "ChristmasEve DEChristmasEve": _on(12, 24),
    "ChristmasDay USChristmasDay": _on(12, 25),
    "BoxingDay": _on(12, 26),
    "DENewYearsEve": _on(12, 31),
    "USMLKingsBirthday": _on(1, 1, MO(3)),
    "USPresidentsDay": _on(2, 1, MO(3)),
    "CAFamilyDay": _on(2, 1, MO(3), since=2008),
    "USCPulaskisBirthday": _on(3, 1, MO(1)),
    "CAVictoriaDay": _on(5, 24, MO(-1)),
    "USMemorialDay": _on(5, 31, MO(-1)),
    "CACivicProvincialHoliday": _on(8, 1, MO(1)),
    "USLaborDay CALabourDay": _on(9, 1, MO(1)),
    "USColumbusDay CAThanksgivingDay": _on(10, 1, MO(2)),
    "USElectionDay": _on(11, 2, TU(1)),
    "USThanksgivingDay": _on(11, 1, TH(4)),
    "GBEarlyMayBankHoliday": _moved(_on(5, 1, MO(1), since=1978), {1995: (5, 8), 2020: (5, 8)}),
    "GBSpringBankHoliday": _moved(_on(5, 31, MO(-1)), {2002: (6, 3), 2012: (6, 4), 2022: (6, 2)}),
    "GBSummerBankHoliday": _on(8, 31, MO(-1)),
    "ChristTheKing": _on(11, 20, SU(1)),
    "Advent1st": _on(11, 27, SU(1)),
    "Advent2nd": _on(12, 4, SU(1)),
    "Advent3rd": _on(12, 11, SU(1)),
    "Advent4th": _on(12, 18, SU(1)),
    "Septuagesima": _easter(-63),
    "Quinquagesima": _easter(-49),
    "AshWednesday": _easter(-46),
    "PalmSunday": _easter(-7),
    "GoodFriday USGoodFriday": _easter(-2),
    "Easter EasterSunday": _easter(0),
    "EasterMonday": _easter(1),
    "RogationSunday": _easter(35),
    "Ascension CHAscension DEAscension FRAscension": _easter(39),
    "Pentecost": _easter(49),
    "PentecostMonday": _easter(50),
    "TrinitySunday": _easter(56),
    "CorpusChristi DECorpusChristi": _easter(60),
}
HOLIDAYS: dict[str, Rule] = {name: rule for names, rule in _NAMES.items() for name in names.split()}


def is_holiday(name: str, days: "pd.Index[pd.Timestamp]") -> Mask:
    dates = (HOLIDAYS[name](int(year)) for year in np.unique(pd.DatetimeIndex(days).year))
    return np.isin(days.to_numpy().astype("datetime64[D]"), np.array([*filter(None, dates)], dtype="datetime64[D]"))
